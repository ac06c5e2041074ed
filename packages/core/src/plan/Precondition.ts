import { createHash } from "node:crypto"
import { canonicalJson, entriesOf, type Json, type JsonObject } from "../json.ts"
import { shortenedJson, TOO_LARGE } from "../preview/size.ts"
import { shortened } from "../preview/visible.ts"
import { printInPieces } from "../printInSteps.ts"
import type { Steps } from "../turns.ts"

/** What was true of a step when it was shown. A token carries it, so its keys and its digests are short. */
export interface Precondition {
  /** A strong ETag, to send as `If-Match`. */
  readonly etag?: string | undefined
  /** The facts that the preview led with, as `sealFacts` gives them. */
  readonly facts?: string | undefined
  /** The last entry of the same intent that had succeeded. */
  readonly success?: string | undefined
  /** The `unknown` entry that the person was warned of. */
  readonly lifts?: string | undefined
}

const WHOLE_LENGTH = 16
const MARK_LENGTH = 3
/** Only so many facts get a mark by which a change can be named. A change in any other is still noticed. */
const MOST_MARKS = 20

function* digestOf(value: Json, length: number): Steps<string> {
  const digest = createHash("sha256")
  yield* printInPieces(value, canonicalJson, (piece) => digest.update(piece))
  return digest.digest("base64url").slice(0, length)
}

const markedOf = (facts: JsonObject) => entriesOf(facts).slice(0, MOST_MARKS)

/** A digest of all the facts, and then a mark of each. */
export function* sealFacts(facts: JsonObject): Steps<string> {
  let sealed = yield* digestOf(facts, WHOLE_LENGTH)
  for (const fact of markedOf(facts)) sealed += yield* digestOf(fact, MARK_LENGTH)
  return sealed
}

/** How the facts differ from those that were sealed, in words. Nothing if they hold. */
export function* changeSince(sealed: string, facts: JsonObject): Steps<string | undefined> {
  if (sealed.startsWith(yield* digestOf(facts, WHOLE_LENGTH))) return undefined
  if (facts.exists === false) return "it no longer exists"
  const marks = new Set(sealed.slice(WHOLE_LENGTH).match(new RegExp(`.{${MARK_LENGTH}}`, "g")))
  if (marks.has(yield* digestOf(["exists", false], MARK_LENGTH))) return "it exists now, and did not then"
  const wasTooLarge = marks.has(yield* digestOf(["size", TOO_LARGE.size], MARK_LENGTH))
  if (wasTooLarge && facts.size !== TOO_LARGE.size) return "it was too large to compare, and no longer is"
  const told: Array<string> = []
  for (const [field, value] of markedOf(facts))
    if (!marks.has(yield* digestOf([field, value], MARK_LENGTH)))
      told.push(`${shortened(field, 80)} is now ${shortenedJson(value, 120)}`)
  return told.join(", ") || "a field that was shown is gone or differs"
}
