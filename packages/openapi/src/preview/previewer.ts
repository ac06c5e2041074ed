import { type Json, type PreparedCall, type Reply } from "@countersign/core"
import * as Effect from "effect/Effect"
import { objectOf } from "../model/loose.ts"
import type { Write } from "../tool/write.ts"
import { foresee } from "./dryRun.ts"
import { look } from "./look.ts"
import { actionOf } from "./naming.ts"
import { placeOf } from "./Place.ts"
import { read, type Reading, readingOf } from "./read.ts"
import { holdsMask, identityOf, idsOf, isSame, thingIn } from "./Thing.ts"

const fieldsOf = (answer: Json | undefined) => Object.keys(objectOf(thingIn(answer))).sort()

/**
 * Whether a write's answer is what a new read would give: the same thing in the same form, and changed, which what a
 * DELETE repeats is not. A write may be masked otherwise than a read, so nothing masked counts.
 */
export function standsForRead({ value, reply }: Reading, earlier: Reading): boolean {
  const [thing, known] = [thingIn(value), thingIn(earlier.value)]
  return (
    reply?.status !== 202 &&
    Object.keys(idsOf(thing)).length > 0 &&
    isSame(identityOf(thing), identityOf(known)) &&
    isSame(fieldsOf(value), fieldsOf(earlier.value)) &&
    !isSame(thing, known) &&
    !holdsMask([thing ?? null, known ?? null]) &&
    (reply?.facts?.etag !== undefined || earlier.reply?.facts?.etag === undefined)
  )
}

export function previewerOf(write: Write): { [Key in "look" | "foresee"]: NonNullable<PreparedCall[Key]> } {
  const place = placeOf(write)
  const action = actionOf(write.operation)
  let last: Reading = {}
  return {
    look(context, answered?: Reply) {
      const given = answered && readingOf(answered)
      const found = look(context, write, place, (address) =>
        Effect.map(
          given && standsForRead(given, last) ? Effect.succeed(given) : read(context, address),
          (reading) => (last = reading),
        ),
      )
      return Effect.map(found, (findings) => ({ ...findings, action, target: findings.target || undefined }))
    },
    foresee: (context, found) => foresee(context, write, place, found),
  }
}
