import { createHash } from "node:crypto"
import { keptByName } from "@countersign/core"

/** Clients put the server's name in front, and then cut or drop what passes 64 or less. */
export const DEFAULT_NAME_LIMIT = 46
const TAG_LENGTH = 6
const SHORTEST_WORD = 4
const FILLERS = new Set(["a", "an", "the", "of", "for", "to", "in", "by", "and", "with"])

const withoutAccents = (text: string): string =>
  /^[ -~]*$/.test(text) ? text : text.normalize("NFKD").replace(/\p{M}/gu, "")

export const snakeCase: (text: string) => string = keptByName((text) =>
  withoutAccents(text)
    .replace(/([a-z\d])([A-Z])|([A-Z])([A-Z][a-z])/g, "$1$3_$2$4")
    .toLowerCase()
    .replace(/[^a-z\d]+/g, "_")
    .replace(/^_|_$/g, ""),
)

/** Drops fillers, trims the inner words, and only then loses some: the two ends say the most. */
function shorten(name: string, room: number): string {
  if (name.length <= room) return name
  const [first = "", ...rest] = name.split("_").filter((word, index) => index === 0 || !FILLERS.has(word))
  const last = rest.splice(-1)
  let inner = rest.slice(-room)
  const joined = () => [first, ...inner, ...last].join("_")
  for (let length = 12; length >= SHORTEST_WORD && joined().length > room; length--)
    inner = inner.map((word) => word.slice(0, length))
  while (inner.length > 0 && joined().length > room) inner.splice((inner.length - 1) >> 1, 1)
  return joined().slice(0, room).replace(/_$/, "")
}

export interface Named {
  readonly id: string
  readonly method: string
  readonly path: string
}

const fullName = ({ id, method, path }: Named): string => snakeCase(id) || snakeCase(`${method} ${path}`)

/** The other names that call an operation's tool. */
export const aliasesOf = (operation: Named): Array<string> =>
  [operation.id, fullName(operation)].filter(Boolean)

/**
 * A name is shortened or told apart with a tag of its own method and path. Of two operations that want one name
 * neither gets it, so an operation that is added later never answers to another's name.
 */
export function uniqueNames(
  operations: ReadonlyArray<Named>,
  limit: number,
  reserved: ReadonlyArray<string>,
): Array<string> {
  const tagged = (operation: Named, length: number) => {
    const tag = createHash("sha256")
      .update(`${operation.method} ${operation.path}`)
      .digest("hex")
      .slice(0, length)
    return `${shorten(fullName(operation), limit - length - 1)}_${tag}`
  }
  const settle = (names: Array<string>, tagLength: number) => {
    const uses = new Map(reserved.map((name) => [name, 1]))
    for (const name of names) uses.set(name, (uses.get(name) ?? 0) + 1)
    return operations.map((operation, index) => {
      const name = names[index] ?? ""
      return name.length <= limit && uses.get(name) === 1 ? name : tagged(operation, tagLength)
    })
  }
  return settle(settle(operations.map(fullName), TAG_LENGTH), 2 * TAG_LENGTH)
}
