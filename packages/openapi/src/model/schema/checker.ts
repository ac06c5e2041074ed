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
import { Effort, MAX_CHECK_MS, MAX_ERRORS, meterLoops } from "./Effort.ts"
import type { ErrorObject } from "./problems.ts"
import { makePatterns } from "./regExp.ts"

/** Compiles a schema to a function that lists what is wrong with a value. That throws `TooMuchEffort`. */
type Checker = (root: Converted) => (value: Json, mostMs?: number) => ReadonlyArray<ErrorObject>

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
} as const

/** A verdict is kept if it took this many other references. */
const WORTH_KEEPING = 8
const MAX_KEPT = 50_000

function firstRepeat(items: ReadonlyArray<Json>): string | undefined {
  if (items.length < 2) return undefined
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

interface Verdict {
  readonly errors: ReadonlyArray<ErrorObject> | undefined
  /** The fields that the definition knows, for `unevaluatedProperties`. */
  readonly props: true | object
}

/**
 * Judges values by named definitions, and keeps the costly verdicts until `forget`. Without them, each branch of a
 * recursive union would judge the same member again, which takes exponential time.
 */
function makeJudge(validatorOf: (name: string) => ValidateFunction, effort: Effort) {
  const kept = new Map<Json, Map<string, Verdict>>()
  let judged = 0

  function judge(name: string, value: Json): Verdict {
    const before = ++judged
    const isValid = validatorOf(name)
    const errors = isValid(value) ? undefined : (isValid.errors ?? [])
    // The errors hold parts of the arguments, which must not outlive the call.
    isValid.errors = null
    effort.errors += Math.max(0, (errors?.length ?? 0) - 1)
    const props = isValid.evaluated?.props
    const verdict: Verdict = { errors, props: props === true || { ...props } }
    if (judged - before >= WORTH_KEEPING) {
      if (kept.size >= MAX_KEPT) kept.clear()
      kept.set(value, (kept.get(value) ?? new Map<string, Verdict>()).set(name, verdict))
    }
    return verdict
  }

  function follow(name: string, value: Json): Verdict {
    effort.step()
    const { errors, props } = kept.get(value)?.get(name) ?? judge(name, value)
    // A copy, since the referring schema adds its own fields to these.
    return { errors, props: props === true || { ...props } }
  }

  return { follow, forget: () => kept.clear() }
}

/**
 * Ajv's own compiles all that a schema reaches, which may be thousands of definitions, and copies the list of errors
 * for each value that fails. This one compiles a definition when a value first gets to it, and nests its errors.
 */
function lazyReference(follow: (name: string, value: Json) => Verdict): CodeKeywordDefinition {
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

/** The errors with their whole paths. Several branches may lead to the same nested ones, which are listed once. */
function flattened(root: ReadonlyArray<ErrorObject>): Array<ErrorObject> {
  const all: Array<ErrorObject> = []
  const listedAt = new Map<object, string>()
  function add(errors: ReadonlyArray<ErrorObject>, base: string): void {
    if (listedAt.get(errors) === base) return
    listedAt.set(errors, base)
    for (const error of errors) {
      if (all.length >= 2 * MAX_ERRORS) return
      const instancePath = base + error.instancePath
      const { nested } = error.params as { readonly nested?: ReadonlyArray<ErrorObject> }
      if (nested) add(nested, instancePath)
      else all.push(base === "" ? error : { ...error, instancePath })
    }
  }
  add(root, "")
  return all
}

/** One for each document, so that its tools share the definitions that are compiled. */
export const checkerFor: (converter: Converter) => Checker = keptWith((converter): Checker => {
  const [effort, patterns] = [new Effort(), makePatterns()]
  const ajv = new Ajv2020({ ...OPTIONS, code: { optimize: false, regExp: patterns.engine } })
  const compiled = keptWith(({ schema }: Converted) => ajv.compile(schema))
  const { follow, forget } = makeJudge((name) => compiled(converter.definition(name)), effort)
  const keywords = [
    UNIQUE_ITEMS,
    lazyReference(follow),
    branching(ajv, "anyOf", "allOf"),
    branching(ajv, "oneOf", "allOf"),
    branching(ajv, "if", "then"),
  ]
  for (const own of keywords) ajv.removeKeyword(String(own.keyword)).addKeyword(own)
  meterLoops(ajv, effort)
  return (root) => {
    const isValid = compiled(root)
    return (value, mostMs = MAX_CHECK_MS) => {
      effort.renew(mostMs)
      patterns.renew()
      try {
        return isValid(value) ? [] : flattened(isValid.errors ?? [])
      } finally {
        isValid.errors = null
        forget()
      }
    }
  }
})
