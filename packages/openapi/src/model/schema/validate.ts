import { exactNumber, isList, type Json, type JsonObject, memberOf, type Problem } from "@countersign/core"
import { objectOf, textsOf } from "../loose.ts"
import { checkerFor } from "./checker.ts"
import type { Converter } from "./Converter.ts"
import { MAX_CHECK_MS, TooMuchEffort } from "./Effort.ts"
import { type ErrorObject, problemsFrom, stepsTo } from "./problems.ts"

/** The arguments as they are to be sent, or what is wrong with them. */
export type Validate = (
  args: JsonObject,
) => { readonly args: JsonObject } | { readonly problems: Array<Problem> }

const TOO_COSTLY: Problem = {
  field: "arguments",
  problem: `take over ${MAX_CHECK_MS} ms to check against the schema: send less in one call`,
}

const HUGE = /^-?[1-9]\d{15,400}$/

const isHugeInteger = ({ keyword, params, data }: ErrorObject): boolean =>
  keyword === "type" &&
  typeof data === "string" &&
  HUGE.test(data) &&
  textsOf(params.type).some((type) => type === "integer" || type === "number")

/** A copy of the arguments in which the digits that these errors point at are replaced. */
function replacing(
  args: JsonObject,
  errors: ReadonlyArray<ErrorObject>,
  make: (digits: string) => Json,
): JsonObject {
  const copy = structuredClone(args)
  for (const { instancePath, data } of errors) {
    const steps = stepsTo(args, instancePath)
    const key = String(steps.pop())
    const parent = steps.reduce<Json | undefined>((node, step) => memberOf(node, String(step)), copy)
    Object.defineProperty(isList(parent) ? parent : objectOf(parent), key, { value: make(String(data)) })
  }
  return copy
}

/** In a merge patch a null removes the field, whatever its type. A list is replaced whole (RFC 7396). */
const isRemoval = ({ data, instancePath }: ErrorObject, args: JsonObject): boolean =>
  data === null &&
  instancePath.startsWith("/body/") &&
  stepsTo(args, instancePath).every((step) => typeof step === "string")

export function compileValidator(
  converter: Converter,
  schema: Json,
  isMergePatch: boolean,
  mostMs?: number,
): Validate {
  const check = checkerFor(converter)(converter.convert(schema))
  const errorsIn = (args: JsonObject) =>
    check(args, mostMs).filter((error) => !(isMergePatch && isRemoval(error, args)))
  const validate: Validate = (args) => {
    const errors = errorsIn(args)
    if (errors.length === 0) return { args }
    // Digits where a number belongs are an integer that JSON could not carry. They are checked as one, and sent exactly.
    const huge = errors.filter(isHugeInteger)
    const remaining = huge.length > 0 ? errorsIn(replacing(args, huge, Number)) : errors
    return remaining.length > 0
      ? { problems: problemsFrom(remaining, args) }
      : { args: replacing(args, huge, exactNumber) }
  }
  return (args) => {
    try {
      return validate(args)
    } catch (error) {
      if (error instanceof TooMuchEffort) return { problems: [TOO_COSTLY] }
      throw error
    }
  }
}
