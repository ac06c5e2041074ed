import {
  exactDigits,
  exactNumber,
  isList,
  isObject,
  type Json,
  type JsonObject,
  memberOf,
  valueAt,
} from "@countersign/core"
import type { OpenApiDocument } from "../model/Document.ts"
import { objectOf, textsOf } from "../model/loose.ts"
import { withValue } from "../model/paths.ts"
import { fieldsOf, partsOf } from "../model/schema/inPlace.ts"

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
  function fit(schema: Json | undefined, value: Json, asNumber: (digits: string) => Json): Json {
    const parts = partsOf(document, schema)
    if (isList(value))
      return value.map((item) => fit(parts.find(({ items }) => items)?.items, item, asNumber))
    if (isObject(value)) {
      const fields = fieldsOf(document, schema)
      const others = parts.map(({ additionalProperties }) => additionalProperties).find(isObject)
      return Object.fromEntries(
        Object.entries(value).map(([key, member = null]) => [
          key,
          fit(memberOf(fields, key) ?? others, member, asNumber),
        ]),
      )
    }
    const digits = typeof value === "string" ? exactDigits(value) : undefined
    if (digits === undefined) return value
    const types = parts.flatMap(({ type }) => textsOf(type))
    return types.includes("string") && !types.includes("number") ? digits : asNumber(digits)
  }
  const fitAll = (asNumber: (digits: string) => Json): Fixed =>
    fixed.map(([steps, value]) => [
      steps,
      valueAt(fit(input, withValue({}, steps, value), asNumber), steps) ?? null,
    ])
  return { toCheck: fitAll(Number), toSend: fitAll(exactNumber) }
}
