import { isObject } from "@countersign/core"
import {
  CORE_SCHEMA,
  defineMappingTag,
  defineScalarTag,
  defineSequenceTag,
  floatCoreTag,
  intCoreTag,
  loadAll,
  mapTag,
  mergeTag,
  NOT_RESOLVED,
  type ScalarTagDefinition,
  seqTag,
  YAMLException,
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

/** An unquoted placeholder such as `{{id}}` is a map with a map for a key. It says nothing. */
const lenientMap = defineMappingTag(mapTag.tagName, {
  ...mapTag,
  addPair: (map, key, value) => (value === null && isObject(key) ? "" : mapTag.addPair(map, key, value)),
})

/** A value under any other tag is what is written. An `!include` is not, and would leave a part out unnoticed. */
const otherTags = [
  defineScalarTag("", {
    matchByTagPrefix: true,
    resolve: (source, _explicit, tag) => (/^!(inc|import)/i.test(tag) ? NOT_RESOLVED : source),
    identify: () => false,
  }),
  defineSequenceTag("", { ...seqTag, matchByTagPrefix: true }),
  defineMappingTag("", { ...lenientMap, matchByTagPrefix: true }),
]

const schema = CORE_SCHEMA.withTags(
  lenientMap,
  ...otherTags,
  mergeTag,
  keepingSpelling(intCoreTag),
  keepingSpelling(floatCoreTag),
)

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
  try {
    return loadAll(text, options)
  } catch (error) {
    if (!(error instanceof YAMLException && error.reason.includes("non-printable"))) throw error
    // Prose that once went through the wrong encoding holds C1 controls, which YAML allows only in quotes.
    return loadAll(text.replace(/[\x7f-\x84\x86-\x9f]/g, "\ufffd"), options)
  }
}

export function parseYaml(text: string): unknown {
  const [document, ...others] = documentsIn(text).filter((one) => one !== null)
  if (others.length > 0) throw new Error(`it holds ${others.length + 1} YAML documents, and must hold one`)
  if (text.includes("*")) checkExpansion(document)
  return document
}
