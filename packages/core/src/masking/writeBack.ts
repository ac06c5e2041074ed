// A model that reads, changes one field and writes would put the mask where the secret was.
import { fieldName } from "../arguments.ts"
import { ToolRefused } from "../errors.ts"
import type { Json } from "../json.ts"
import { REDACTED } from "../result/Reply.ts"
import type { Steps } from "../turns.ts"
import { locationOf, walk } from "../walk.ts"
import { alsoInBase64 } from "./signs.ts"

/** A file is often read as text and written as base64. */
const MASK = alsoInBase64(REDACTED)

/** The names of the first fields that hold a mask. */
export function* placesOfMasks(root: Json, most: number): Steps<Array<string>> {
  const found: Array<string> = []
  yield* walk(root, (place) => {
    if (typeof place.value === "string" && MASK.test(place.value)) found.push(fieldName(locationOf(place)))
    return found.length === most ? "stop" : undefined
  })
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
