import { isObject } from "@countersign/core"
import { FAILSAFE_SCHEMA, loadAll, type State, Type, types } from "js-yaml"

const MAX_NESTING = 256
/** Aliases may make a document this much larger than it is written, and ten times on top. */
const FREE_NODES = 2_000_000

/** An unquoted `1.10` or `007` stays as it was written, since it may be a version or a code. */
const keepingSpelling = (name: string, number: Type) =>
  new Type(`tag:yaml.org,2002:${name}`, {
    kind: "scalar",
    resolve: (source) => number.resolve(source),
    construct: (source: string) => (String(number.construct(source)) === source ? Number(source) : source),
  })

/** A value under any other tag is what is written. An `!include` is not, and would leave a part out unnoticed. */
const otherTags = (["scalar", "sequence", "mapping"] as const).map(
  (kind) =>
    new Type("", {
      kind,
      multi: true,
      construct(value: unknown, tag = "") {
        if (/^!(inc|import)/i.test(tag)) throw new Error(`${tag} is not supported: use $ref`)
        return value
      },
    }),
)

const schema = FAILSAFE_SCHEMA.extend({
  implicit: [
    types.null,
    types.bool,
    keepingSpelling("int", types.int),
    keepingSpelling("float", types.float),
    types.merge,
  ],
  explicit: otherTags,
})

/** An unquoted placeholder such as `{{id}}` is a map with a map for a key. It says nothing. */
function dropPlaceholder(_event: string, { result }: State): void {
  if (isObject(result)) Reflect.deleteProperty(result, "[object Object]")
}

/** Counts each aliased node once, so that a bomb is refused without being set off. */
function checkExpansion(root: unknown): void {
  const sizes = new Map<object, number>()
  let written = 0
  function sizeOf(node: unknown, depth: number): number {
    if (typeof node !== "object" || node === null) return 1
    if (depth > MAX_NESTING)
      throw new Error(
        `its aliases nest deeper than ${MAX_NESTING}, or hold themselves: use $ref for recursion`,
      )
    let size = sizes.get(node)
    if (size === undefined) {
      const members = Object.values(node)
      written += members.length
      size = members.reduce<number>((sum, member) => sum + sizeOf(member, depth + 1), 1)
      sizes.set(node, size)
    }
    return size
  }
  const expanded = sizeOf(root, 0)
  const limit = FREE_NODES + 10 * written
  if (expanded > limit)
    throw new Error(`its YAML aliases expand to more than the limit of ${limit} values: use $ref instead`)
}

function documentsIn(text: string): Array<unknown> {
  // With `json`, the last of two equal keys wins, as it does in a JSON document.
  const options = { schema, json: true, maxDepth: MAX_NESTING, maxTotalMergeKeys: FREE_NODES }
  // Prose that once went through the wrong encoding holds C1 controls, which no YAML parser takes.
  const printable = text.replace(/[\x7f-\x84\x86-\x9f]/g, "\ufffd")
  return loadAll(printable, null, text.includes("{{") ? { ...options, listener: dropPlaceholder } : options)
}

export function parseYaml(text: string): unknown {
  const [document, ...others] = documentsIn(text).filter((one) => one !== null)
  if (others.length > 0) throw new Error(`it holds ${others.length + 1} YAML documents, and must hold one`)
  if (text.includes("*")) checkExpansion(document)
  return document
}
