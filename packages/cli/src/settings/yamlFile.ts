import { readFile } from "node:fs/promises"
import { messageOf, Numeral, type KeyPath } from "@countersign/core"
import { decodeFile, hintFor } from "@countersign/openapi"
import * as yaml from "js-yaml"
import { UsageError } from "../UsageError.ts"

export interface YamlFile {
  /** A number that would not print as it was written is a `Numeral`. */
  readonly value: unknown
  /** The file and line of a key or an item, or else of the nearest thing around it. */
  readonly placeOf: (steps: KeyPath) => string
}

/** The most values in a file once its aliases are written out. A real one has a few hundred. */
const MAX_VALUES = 100_000

const keepingDigits = (name: "int" | "float") =>
  new yaml.Type(`tag:yaml.org,2002:${name}`, {
    kind: "scalar",
    resolve: (digits) => yaml.types[name].resolve(digits),
    construct(digits: string) {
      const value: number = yaml.types[name].construct(digits)
      return String(value) === digits ? value : new Numeral(digits, value)
    },
  })

const schema = yaml.CORE_SCHEMA.extend({
  implicit: [keepingDigits("int"), keepingDigits("float"), yaml.types.merge],
})

interface ParsedNode {
  readonly value: unknown
  readonly line: number
}

/** Listens to the parser, and notes on which line each member of each map and list stands. */
function lineKeeper() {
  const lines = new WeakMap<object, Map<string, number>>()
  const open: Array<Array<ParsedNode>> = []

  function linesOf(collection: object, children: ReadonlyArray<ParsedNode>): Map<string, number> {
    if (Array.isArray(collection)) return new Map(children.map(({ line }, index) => [String(index), line]))
    const keys = children.filter((_, index) => index % 2 === 0)
    return new Map(keys.map(({ value, line }) => [String(value), line]))
  }

  function listener(event: yaml.EventType, { result: value, line }: yaml.State): void {
    if (event === "open") return void open.push([])
    const children = open.pop() ?? []
    // An alias, or a node that only wraps another, ends with a collection that is known already.
    if (typeof value === "object" && value !== null && !lines.has(value))
      lines.set(value, linesOf(value, children))
    open.at(-1)?.push({ value, line: children[0]?.line ?? line })
  }

  function lineOf(root: unknown, steps: KeyPath): number {
    let [node, line] = [root, 0]
    for (const step of steps) {
      if (typeof node !== "object" || node === null) break
      line = lines.get(node)?.get(String(step)) ?? line
      node = Reflect.get(node, step)
    }
    return line
  }

  return { listener, lineOf }
}

function isTooLarge(root: unknown): boolean {
  const values = [root]
  for (const value of values) {
    if (values.length > MAX_VALUES) return true
    if (typeof value === "object" && value !== null)
      for (const member of Object.values(value)) values.push(member)
  }
  return false
}

const ALIAS = /unidentified alias|name of an alias/

/** Throws `UsageError`. */
export async function readYamlFile(path: string, what: string): Promise<YamlFile> {
  const text = await readFile(path).then(
    (bytes) => decodeFile(bytes, path),
    (error) => Promise.reject(new UsageError(`Cannot read ${what}: ${messageOf(error)}`)),
  )
  const { listener, lineOf } = lineKeeper()
  let documents: Array<unknown>
  try {
    documents = yaml.loadAll(text, null, { schema, listener })
  } catch (error) {
    if (!(error instanceof yaml.YAMLException)) throw error
    const problem = ALIAS.test(error.reason)
      ? 'YAML takes a leading * for an alias. Put the pattern in quotes, as in "*".'
      : `This cannot be read as YAML: ${error.reason}.${hintFor(text)}`
    throw new UsageError(`${path}:${(error.mark?.line ?? 0) + 1}: ${problem}`)
  }
  const [value = {}, ...others] = documents.filter((document) => document !== null)
  if (others.length > 0)
    throw new UsageError(`${path} holds ${others.length + 1} YAML documents, and must hold one.`)
  if (isTooLarge(value))
    throw new UsageError(`${path} holds more than ${MAX_VALUES} values once its aliases are written out.`)
  return { value, placeOf: (steps) => `${path}:${lineOf(value, steps) + 1}` }
}
