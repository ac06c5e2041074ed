import { atOnce, type Json, type JsonObject, plainJson, printJson, valueAt } from "@countersign/core"
import type { OpenApiDocument } from "../model/Document.ts"
import { objectOf } from "../model/loose.ts"
import { withValue } from "../model/paths.ts"
import { mapScalars } from "../model/schema/inPlace.ts"

/** The arguments that the operator sets, each by the steps that lead to it. */
export type Fixed = ReadonlyArray<readonly [steps: ReadonlyArray<string>, value: Json]>

export const withFixed = (args: JsonObject, fixed: Fixed): JsonObject =>
  fixed.reduce((rest, [steps, value]) => objectOf(withValue(rest, steps, value)), args)

/**
 * An unquoted 1.10 in a settings file arrives as an exact number. It is text where `input` wants text. Elsewhere it is
 * checked as a plain number, and sent with its digits.
 */
export function fitFixed(
  document: OpenApiDocument,
  input: Json,
  fixed: Fixed,
): { readonly toCheck: Fixed; readonly toSend: Fixed } {
  const fit = (args: Json) =>
    mapScalars(document, args, input, (value, types) => {
      const wantsText = typeof value === "string" && types.has("string") && !types.has("number")
      return wantsText ? plainJson(value) : value
    })
  const toSend: Fixed = fixed.map(([steps, value]) => [
    steps,
    valueAt(atOnce(fit(withValue({}, steps, value))), steps) ?? null,
  ])
  return { toSend, toCheck: toSend.map(([steps, value]) => [steps, JSON.parse(printJson(value))]) }
}
