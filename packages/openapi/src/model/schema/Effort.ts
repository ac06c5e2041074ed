import { _, type Ajv2020, type CodeKeywordDefinition, type KeywordCxt, Name } from "ajv/dist/2020.js"
import { cpuMs } from "./regExp.ts"

/** After this many errors, a list or an object that is already wrong is not searched for more. */
export const MAX_ERRORS = 20_000
export const MAX_CHECK_MS = 1000
const STEPS_BETWEEN_LOOKS = 256

/** Ajv's variable for the number of errors so far. */
const ERRORS = new Name("errors")
/** The keywords that visit each member of a value, and fail if one of them does. */
const LOOPS = ["items", "additionalProperties", "unevaluatedProperties", "patternProperties", "propertyNames"]

export class TooMuchEffort extends Error {}

/** What one check has cost so far. */
export class Effort {
  errors = 0
  #mostMs = MAX_CHECK_MS
  #steps = 0
  #began: number | undefined

  renew(mostMs: number): void {
    this.#mostMs = mostMs
    this.errors = 0
    this.#steps = 0
    this.#began = undefined
  }

  /** Throws `TooMuchEffort`. An ordinary check ends before the first look at the clock. */
  step(): void {
    if (++this.#steps % STEPS_BETWEEN_LOOKS !== 0) return
    const now = cpuMs()
    if (now - (this.#began ??= now) > this.#mostMs) throw new TooMuchEffort()
  }

  /** Whether a loop goes on, given its errors now and at its last member. Stopping one that failed changes no verdict. */
  goesOn(errors: number, earlier: number): boolean {
    this.step()
    this.errors += errors - earlier
    return errors === 0 || this.errors < MAX_ERRORS
  }
}

/** Runs `prologue` in the keyword's code wherever that is about to judge a member. */
function beforeEachMember(ajv: Ajv2020, keyword: string, prepare: (cxt: KeywordCxt) => () => void): void {
  const definition = ajv.getKeyword(keyword) as CodeKeywordDefinition
  const { code } = definition
  definition.code = (cxt, type) => {
    const [prologue, subschema, error] = [prepare(cxt), cxt.subschema.bind(cxt), cxt.error.bind(cxt)]
    cxt.subschema = (...given) => (prologue(), subschema(...given))
    // Where no other member is allowed, each is an error with no schema to visit.
    if (cxt.schema === false) cxt.error = (...given) => (prologue(), error(...given))
    code(cxt, type)
  }
}

/** Makes Ajv's loops count their work. By themselves they collect every error of every member. */
export function meterLoops(ajv: Ajv2020, effort: Effort): void {
  const effortIn = ({ gen }: KeywordCxt) => gen.scopeValue("obj", { ref: effort })
  for (const keyword of LOOPS) {
    beforeEachMember(ajv, keyword, (cxt) => {
      const { gen } = cxt
      const [start, seen] = [gen.const("start", ERRORS), gen.let("seen", 0)]
      return () => {
        gen.if(_`!${effortIn(cxt)}.goesOn(${ERRORS} - ${start}, ${seen})`, () => gen.break())
        gen.assign(seen, _`${ERRORS} - ${start}`)
      }
    })
  }
  // An item that is not the one sought is no error, so only the last one's errors are kept.
  beforeEachMember(ajv, "contains", (cxt) => () => {
    cxt.gen.code(_`${effortIn(cxt)}.step()`)
    cxt.reset()
  })
}
