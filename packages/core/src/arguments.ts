import * as Effect from "effect/Effect"
import { type Problem, ToolRefused } from "./errors.ts"
import {
  isList,
  isObject,
  type Json,
  type JsonObject,
  memberOf,
  parseJson,
  plainJson,
  precisionOf,
} from "./json.ts"
import { keysOf, parseInSteps } from "./parseInSteps.ts"
import type { Steps } from "./turns.ts"
import { locationOf, type Place, walk } from "./walk.ts"

export const MAX_ARGUMENT_DEPTH = 128
const MAX_ARGUMENTS = 1000
const MAX_PROBLEMS = 30
const MAX_COLLECTED = 1000

export const fieldName = (steps: ReadonlyArray<PropertyKey>): string =>
  steps
    .map((step) => (typeof step === "number" ? `[${step}]` : `.${String(step).slice(0, 100)}`))
    .join("")
    .replace(/^\./, "") || "arguments"

export function invalidArguments(problems: ReadonlyArray<Problem>, advice = ""): ToolRefused {
  const lines = [...new Set(problems.map(({ field, problem }) => `- ${field} ${problem}`))]
  const more = lines.length > MAX_PROBLEMS ? [`- and ${lines.length - MAX_PROBLEMS} more`] : []
  const message = ["Invalid arguments. Nothing was sent.", ...lines.slice(0, MAX_PROBLEMS), ...more, advice]
    .join("\n")
    .trimEnd()
  return new ToolRefused({ code: "invalid_arguments", message, problems })
}

/** Arguments are copied often on their way, which takes long for a very wide object. What they hold can be wider. */
export function withFewNames(args: JsonObject): Effect.Effect<JsonObject, ToolRefused> {
  if (keysOf(args).length <= MAX_ARGUMENTS) return Effect.succeed(args)
  return Effect.fail(
    invalidArguments([{ field: "arguments", problem: `must have at most ${MAX_ARGUMENTS} names` }]),
  )
}

export const MAY_BE_ROUNDED =
  "has more digits than JSON parsers keep, and may already have been rounded: give its digits as a string"

/**
 * A double keeps 15 digits for certain. A small number with more is most likely a measure, such as a latitude. A large
 * one is an amount or an id that has lost its end, and so is any integer that needs 64 bits. `6.02e23` is neither.
 */
function mayBeRounded(number: number): boolean {
  const size = Math.abs(number)
  if (size < 1e10 || Number.isSafeInteger(number)) return false
  return precisionOf(number) > 15 || (Number.isInteger(number) && size <= 2 ** 64) || size === Infinity
}

const NOT_TEXT = "holds half of a surrogate pair, which is not text"

/** What no tool can take, whatever its schema says. */
export function* unusableValues(
  args: Json,
  isRounded: (number: number) => boolean = mayBeRounded,
): Steps<Array<Problem>> {
  const problems: Array<Problem> = []
  const report = (place: Place, problem: string) =>
    problems.push({ field: fieldName(locationOf(place).slice(0, 12)), problem })

  yield* walk(args, (place, depth) => {
    const { value, step, outer } = place
    if (problems.length > MAX_COLLECTED) return "stop"
    if (outer && typeof step === "string" && !step.isWellFormed()) report(outer, NOT_TEXT)
    if (typeof value === "string" && !value.isWellFormed()) report(place, NOT_TEXT)
    if (typeof value === "number" && isRounded(value)) report(place, MAY_BE_ROUNDED)
    if (depth < MAX_ARGUMENT_DEPTH || typeof value !== "object" || value === null) return undefined
    report(place, `is nested over ${MAX_ARGUMENT_DEPTH} deep`)
    return "skip"
  })
  return problems
}

/** The object or list that was given as JSON text, unless reading it would lose a digit. */
export function* structureIn(text: string): Steps<Json | undefined> {
  if (!/^\s*[{[]/.test(text)) return undefined
  let isExact = true
  function parse(part: string): Json {
    const value = parseJson(part)
    isExact &&= plainJson(value) === value
    return value
  }
  try {
    const value = yield* parseInSteps(text, parse)
    return isExact && (yield* unusableValues(value)).length === 0 ? value : undefined
  } catch {
    return undefined
  }
}

/** The input of one of our own tools, which is simple enough to need no validator. */
export type FlatSchema = {
  readonly type: "object"
  readonly properties: Readonly<Record<string, JsonObject>>
  readonly required?: ReadonlyArray<string>
  readonly additionalProperties: false
}

function flatProblem({ type, minimum, maximum }: JsonObject, value: Json): string | undefined {
  if (type === "string") return typeof value === "string" ? undefined : "must be a string"
  if (type === "object") return isObject(value) ? undefined : "must be an object"
  if (type === "array") return isList(value) ? undefined : "must be a list"
  // Some clients write every scalar as text.
  if (type === "boolean")
    return [true, false, "true", "false"].some((one) => one === value) ? undefined : "must be true or false"
  const isInteger = typeof value === "string" ? /^\d+$/.test(value) : Number.isInteger(value)
  const fits = isInteger && Number(value) >= Number(minimum) && Number(value) <= Number(maximum)
  return fits ? undefined : `must be an integer from ${Number(minimum)} to ${Number(maximum)}`
}

/** Whether a boolean of a `FlatSchema` is true, in either of its spellings. */
export const isSet = (flag: Json | undefined): boolean => flag === true || flag === "true"

/** Here null counts as absent, since some models fill every optional argument with it. */
export function flatProblems({ properties, required = [] }: FlatSchema, args: JsonObject): Array<Problem> {
  return [...new Set([...required, ...keysOf(args).slice(0, MAX_ARGUMENTS)])].flatMap((field) => {
    const [schema, value] = [memberOf(properties, field), args[field] ?? undefined]
    const problem = !isObject(schema)
      ? `is not known. Known here: ${Object.keys(properties).join(", ")}.`
      : value === undefined
        ? required.includes(field) && "is required"
        : flatProblem(schema, value)
    return problem ? [{ field: fieldName([field]), problem }] : []
  })
}

export function checkFlat(schema: FlatSchema, args: JsonObject): Effect.Effect<void, ToolRefused> {
  const problems = flatProblems(schema, args)
  return problems.length > 0 ? Effect.fail(invalidArguments(problems)) : Effect.void
}
