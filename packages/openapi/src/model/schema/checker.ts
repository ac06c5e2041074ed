import { canonicalJson, type Json, keptWith } from "@countersign/core"
import {
  _,
  type Code,
  Ajv2020,
  type CodeKeywordDefinition,
  type KeywordCxt,
  Name,
  str,
  type ValidateFunction,
} from "ajv/dist/2020.js"
import { type Converted, type Converter, DEFS } from "./Converter.ts"
import type { ErrorObject } from "./problems.ts"
import { linearRegExp } from "./regExp.ts"

/** Compiles a schema to a function that lists what is wrong with a value. */
type Checker = (root: Converted) => (value: Json) => ReadonlyArray<ErrorObject>

const OPTIONS = {
  allErrors: true,
  verbose: true,
  ownProperties: true,
  strict: false,
  logger: false,
  meta: false,
  validateSchema: false,
  validateFormats: false,
  inlineRefs: false,
  multipleOfPrecision: 6,
  code: { optimize: false, regExp: linearRegExp },
} as const

function firstRepeat(items: ReadonlyArray<Json>): string | undefined {
  const seen = new Map<string, number>()
  for (const [index, item] of items.entries()) {
    const text = canonicalJson(item)
    if (seen.has(text)) return `items ${seen.get(text)} and ${index}`
    seen.set(text, index)
  }
  return undefined
}

/** Ajv's own compares each object with every other. */
const UNIQUE_ITEMS: CodeKeywordDefinition = {
  keyword: "uniqueItems",
  type: "array",
  error: {
    message: ({ params }) => str`must NOT have duplicate items (${params.repeat ?? ""} are identical)`,
  },
  code(cxt) {
    const repeat = cxt.gen.const(
      "repeat",
      _`${cxt.gen.scopeValue("func", { ref: firstRepeat })}(${cxt.data})`,
    )
    cxt.setParams({ repeat })
    cxt.fail(repeat)
  },
}

/** Adds to the fields that `unevaluatedProperties` takes as known. */
const markKnown = (cxt: KeywordCxt, fields: Code): void =>
  cxt.mergeEvaluated({ ...cxt.it, props: cxt.gen.var("props", fields), items: undefined }, Name)

/** With no list of known fields yet, Ajv would adopt that of the first branch's reference, even if the branch failed. */
function branching(ajv: Ajv2020, keyword: string, before: string): CodeKeywordDefinition {
  const original = ajv.getKeyword(keyword) as CodeKeywordDefinition
  return {
    ...original,
    before,
    code(cxt) {
      markKnown(cxt, _`{}`)
      original.code(cxt)
    },
  }
}

/**
 * Ajv's own compiles all that a schema reaches, which may be thousands of definitions, and copies the list of errors
 * for each value that fails. This one compiles a definition when a value first gets to it, and nests its errors.
 */
function lazyReference(validatorOf: (name: string) => ValidateFunction): CodeKeywordDefinition {
  function follow(name: string, value: Json) {
    const isValid = validatorOf(name)
    const errors = isValid(value) ? undefined : isValid.errors
    const props = isValid.evaluated?.props
    // A copy, since the referring schema adds its own fields to these, for `unevaluatedProperties`.
    return { errors, props: props === true || { ...props } }
  }
  return {
    keyword: "$ref",
    before: "type",
    error: { message: "is not valid", params: ({ params }) => _`{ nested: ${params.errors ?? null} }` },
    code(cxt) {
      const { gen, data } = cxt
      const name = String(cxt.schema).slice(DEFS.length)
      const found = gen.const("found", _`${gen.scopeValue("func", { ref: follow })}(${name}, ${data})`)
      markKnown(cxt, _`${found}.props`)
      cxt.setParams({ errors: _`${found}.errors` })
      cxt.fail(_`${found}.errors`)
    },
  }
}

function flattened(
  errors: ReadonlyArray<ErrorObject>,
  base = "",
  all: Array<ErrorObject> = [],
): Array<ErrorObject> {
  for (const error of errors) {
    const instancePath = base + error.instancePath
    const { nested } = error.params as { readonly nested?: ReadonlyArray<ErrorObject> }
    if (nested) flattened(nested, instancePath, all)
    else all.push({ ...error, instancePath })
  }
  return all
}

/** One for each document, so that its tools share the definitions that are compiled. */
export const checkerFor: (converter: Converter) => Checker = keptWith((converter): Checker => {
  const ajv = new Ajv2020(OPTIONS)
  const compiled = keptWith(({ schema }: Converted) => ajv.compile(schema))
  const keywords = [
    UNIQUE_ITEMS,
    lazyReference((name) => compiled(converter.definition(name))),
    branching(ajv, "anyOf", "allOf"),
    branching(ajv, "oneOf", "allOf"),
    branching(ajv, "if", "then"),
  ]
  for (const own of keywords) ajv.removeKeyword(String(own.keyword)).addKeyword(own)
  return (root) => {
    const isValid = compiled(root)
    return (value) => (isValid(value) ? [] : flattened(isValid.errors ?? []))
  }
})
