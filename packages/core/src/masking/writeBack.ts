// A model that reads, changes one field and writes would put the mask where the secret was.
import { fieldName } from "../arguments.ts"
import { ToolRefused } from "../errors.ts"
import { isList, type Json } from "../json.ts"
import { keysOf } from "../parseInSteps.ts"
import { REDACTED } from "../result/Reply.ts"
import { locationOf, type Place } from "./find.ts"
import { alsoInBase64 } from "./signs.ts"

/** A file is often read as text and written as base64. */
const MASK = alsoInBase64(REDACTED)

/** The names of the first fields that hold a mask. */
export function placesOfMasks(root: Json, most: number): Array<string> {
  const found: Array<string> = []
  const pending: Array<Place> = [{ value: [root], step: "" }]
  for (const outer of pending) {
    const members = outer.value as Readonly<Record<string | number, Json | undefined>>
    for (const step of isList(outer.value) ? outer.value.keys() : keysOf(members)) {
      const value = members[step] ?? null
      if (typeof value === "object" && value !== null) pending.push({ value, step, outer })
      else if (typeof value === "string" && MASK.test(value))
        if (found.push(fieldName(locationOf({ value, step, outer }).slice(1))) === most) return found
    }
  }
  return found
}

export const maskWrittenBack = (fields: ReadonlyArray<string>): ToolRefused =>
  new ToolRefused({
    code: "masked_value",
    message: [
      `Nothing was sent: ${fields.join(", ")} would write ${REDACTED}, which is a mask and not the real value.`,
      "Send only the fields that change, with an operation that keeps the others, such as a PATCH.",
      "If the whole must be sent, first read it with reveal: true, which asks the user. What a rule redacts stays masked.",
      "If that very text is meant, add literal: true to the arguments, which asks the user too.",
    ].join(" "),
  })
