import {
  CORE_SCHEMA,
  defineScalarTag,
  floatCoreTag,
  intCoreTag,
  loadAll,
  mergeTag,
  type ScalarTagDefinition,
} from "js-yaml"

export const MAX_NESTING = 256
/** Aliases may make a document this much larger than it is written, and ten times on top. */
const FREE_NODES = 2_000_000

/** An unquoted `1.10` or `007` stays as it was written, since it may be a version or a code. */
const keepingSpelling = (tag: ScalarTagDefinition<number>) =>
  defineScalarTag<number | string>(tag.tagName, {
    ...tag,
    resolve(source, ...rest) {
      const value = tag.resolve(source, ...rest)
      return typeof value === "number" && String(value) !== source ? source : value
    },
  })

const schema = CORE_SCHEMA.withTags(mergeTag, keepingSpelling(intCoreTag), keepingSpelling(floatCoreTag))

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

export function parseYaml(text: string): unknown {
  // With `json`, the last of two equal keys wins, as it does in a JSON document.
  const documents = loadAll(text, {
    schema,
    json: true,
    maxDepth: MAX_NESTING,
    maxTotalMergeKeys: FREE_NODES,
  })
  const [document, ...others] = documents.filter((one) => one !== null)
  if (others.length > 0) throw new Error(`it holds ${others.length + 1} YAML documents, and must hold one`)
  if (text.includes("*")) checkExpansion(document)
  return document
}
