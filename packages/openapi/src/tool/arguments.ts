import {
  entriesOf,
  inSlices,
  invalidArguments,
  isList,
  isObject,
  type JsonObject,
  keptWith,
  keysOf,
  lazily,
  memberOf,
  type PrepareContext,
  type Problem,
  type ToolRefused,
  valueAt,
} from "@countersign/core"
import * as Effect from "effect/Effect"
import { validatorOf } from "../checking/validator.ts"
import { objectOf } from "../model/loose.ts"
import { essenceOf } from "../model/mediaTypes.ts"
import type { Media, Operation } from "../model/Operation.ts"
import { convertersOf } from "../model/schema/Converter.ts"
import {
  argumentOf,
  inputOf,
  isMergePatch,
  stepsOf,
  withheldArguments,
  withholdsBody,
} from "../model/schema/input.ts"
import { withPatchTypes } from "../model/schema/patchTypes.ts"
import type { Api } from "./Api.ts"
import { fitFixed, withFixed } from "./fixed.ts"

export interface Checked {
  readonly args: JsonObject
  readonly media: Media | undefined
}

const LAST_RESORT =
  "As a last resort, if the document itself is wrong, unchecked: true skips these checks once the user agrees."

const isPatch = ({ type }: Media): boolean => type.includes("patch")

/** The media types to try: the one that was named, or those that the body's shape leaves. */
function candidatesFor(
  all: ReadonlyArray<Media>,
  { content_type: named, body }: JsonObject,
): ReadonlyArray<Media> {
  if (named !== undefined || body === undefined)
    return all
      .filter(({ type }) => type === named)
      .concat(all)
      .slice(0, 1)
  // Text is never guessed beside a structured type, since it may be an object that was wrongly given as JSON text.
  const structured = all.filter(({ kind }) => kind === "json" || kind === "form" || kind === "multipart")
  const fitting = structured.filter(
    ({ type }) => isList(body) || essenceOf(type) !== "application/json-patch+json",
  )
  if (isList(body) && all.every(isPatch))
    return all
      .filter(({ type }) => type.includes("json-patch"))
      .concat(all)
      .slice(0, 1)
  return [fitting, structured, all].find((some) => some.length > 0) ?? []
}

/** Strict clients write null for each argument that is not given. Only a body can be null. */
const withoutNulls = (args: JsonObject): JsonObject =>
  Object.values(args).includes(null)
    ? Object.fromEntries(entriesOf(args).filter(([name, value]) => value !== null || name === "body"))
    : args

/** What stops the operator's `fixed` and `hidden` arguments from holding. */
function intrusions(
  args: JsonObject,
  withheld: ReadonlyArray<readonly [string, ReadonlyArray<string>]>,
): Array<Problem> {
  return withheld.flatMap(([field, steps]) => {
    const blocked = steps.findIndex(
      (_, at) =>
        at > 0 &&
        valueAt(args, steps.slice(0, at)) !== undefined &&
        !isObject(valueAt(args, steps.slice(0, at))),
    )
    if (blocked > 0) return [{ field: steps.slice(0, blocked).join("."), problem: "must be an object" }]
    // Some servers match a field in any case.
    const given = keysOf(objectOf(valueAt(args, steps.slice(0, -1)))).some(
      (key) => key.toLowerCase() === steps.at(-1)?.toLowerCase(),
    )
    return given ? [{ field, problem: "is set by the operator: leave it out" }] : []
  })
}

/** Adds the defaults to a call's arguments, chooses the media type, and validates. `advice` ends a schema's refusal. */
export function argumentChecker(
  { document, headerArguments }: Api,
  operation: Operation,
  advice: string = withholdsBody(operation) ? "" : LAST_RESORT,
): (given: JsonObject, context: PrepareContext) => Effect.Effect<Checked, ToolRefused> {
  const { check } = convertersOf(document)
  const locate = (argument: string): ReadonlyArray<string> => {
    const steps = stepsOf(argument)
    const header =
      steps[0] === "headers" ? memberOf(headerArguments, steps[1]?.toLowerCase() ?? "") : undefined
    return typeof header === "string" ? [header] : steps
  }
  const withheld = withheldArguments(operation).map((argument) => [argument, locate(argument)] as const)
  const fixed = entriesOf(operation.fixed ?? {}).map(
    ([argument, value]) => [locate(argument), value] as const,
  )
  const ownHeaders = operation.parameters
    .map((one) => argumentOf(one, headerArguments))
    .flatMap(([name, inner]) => (inner === undefined ? [name] : []))
  const groups = lazily(() => objectOf(inputOf(document, operation, { headerArguments }).properties))
  const validatorFor = keptWith((key: Media | Operation) => {
    const input = inputOf(document, operation, { headerArguments, media: "kind" in key ? key : undefined })
    const merges = "kind" in key && isMergePatch(key)
    const updates = /^(PUT|PATCH)$/.test(operation.method) || operation.effect === "update"
    const validate = validatorOf(check, {
      input,
      bodyNulls: merges ? "kept" : updates ? "doubtful" : "absent",
    })
    if (fixed.length === 0) return validate
    const { toCheck, toSend } = fitFixed(document, input, fixed)
    return (args: JsonObject) =>
      Effect.map(validate(withFixed(args, toCheck)), (verdict) =>
        "args" in verdict ? { args: withFixed(verdict.args, toSend) } : verdict,
      )
  })

  function checked(
    written: JsonObject,
    { caller: { defaults }, excuses }: PrepareContext,
  ): Effect.Effect<Checked, ToolRefused> {
    const given = withoutNulls(written)
    const refused = withheld.length > 0 ? intrusions(given, withheld) : []
    if (refused.length > 0) return Effect.fail(invalidArguments(refused))
    let args = withFixed(given, fixed)
    for (const name of ownHeaders)
      if (defaults?.[name] !== undefined && args[name] === undefined)
        args = { ...args, [name]: defaults[name] }

    const candidates = operation.body ? candidatesFor(operation.body.media, args) : [undefined]
    if (candidates.length > 1 && candidates.every((media) => media && isPatch(media))) {
      const problem = `is required, since these kinds of patch do different things: ${candidates.map((media) => media?.type).join(", ")}`
      return Effect.fail(invalidArguments([{ field: "content_type", problem }]))
    }
    return firstThatFits(candidates, withoutSurplus(args), excuses)
  }

  const typed = (args: JsonObject, media: Media | undefined): Effect.Effect<Checked> =>
    media && isMergePatch(media)
      ? Effect.map(
          inSlices(() => withPatchTypes(document, operation, media, args)),
          (own) => ({ args: own, media }),
        )
      : Effect.succeed({ args, media })

  /** When no media type fits, the problems are those of the first. */
  function firstThatFits(
    [media, ...others]: ReadonlyArray<Media | undefined>,
    args: JsonObject,
    excuses: PrepareContext["excuses"],
    problems?: Array<Problem>,
  ): Effect.Effect<Checked, ToolRefused> {
    return Effect.flatMapEager(validatorFor(media ?? operation)(args), (verdict) => {
      if ("args" in verdict) return typed(verdict.args, media)
      const unexcused = verdict.problems.filter((problem) => !excuses?.(problem))
      if (unexcused.length === 0) return Effect.succeed({ args, media })
      const first = problems ?? unexcused
      return others.length > 0
        ? firstThatFits(others, args, excuses, first)
        : Effect.fail(invalidArguments(first, advice))
    })
  }

  /** An empty group that the operation does not have, or its only media type by name, asks for nothing. */
  function withoutSurplus(args: JsonObject): JsonObject {
    const isSurplus = (name: string) =>
      !Object.hasOwn(groups(), name) &&
      (name === "content_type"
        ? args[name] === operation.body?.media[0]?.type
        : /^(path|query|headers|cookies)$/.test(name) &&
          isObject(args[name]) &&
          keysOf(args[name]).length === 0)
    return Object.keys(args).some(isSurplus)
      ? Object.fromEntries(entriesOf(args).filter(([name]) => !isSurplus(name)))
      : args
  }

  return checked
}
