import { hash } from "node:crypto"
import { canonicalJson, entriesOf, type Json, type JsonObject, printJson } from "../json.ts"
import { shortened } from "../preview/visible.ts"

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

const digestOf = (value: Json, length: number): string =>
  hash("sha256", canonicalJson(value), "base64url").slice(0, length)

const markedOf = (facts: JsonObject) => entriesOf(facts).slice(0, MOST_MARKS)

/** A digest of all the facts, and then a mark of each. */
export const sealFacts = (facts: JsonObject): string =>
  digestOf(facts, WHOLE_LENGTH) +
  markedOf(facts)
    .map((fact) => digestOf(fact, MARK_LENGTH))
    .join("")

/** How the facts differ from those that were sealed, in words. Nothing if they hold. */
export function changeSince(sealed: string, facts: JsonObject): string | undefined {
  if (sealed.startsWith(digestOf(facts, WHOLE_LENGTH))) return undefined
  if (facts.exists === false) return "it no longer exists"
  const marks = new Set(sealed.slice(WHOLE_LENGTH).match(new RegExp(`.{${MARK_LENGTH}}`, "g")))
  if (marks.has(digestOf(["exists", false], MARK_LENGTH))) return "it exists now, and did not then"
  const changed = markedOf(facts).filter((fact) => !marks.has(digestOf(fact, MARK_LENGTH)))
  const told = changed.map(
    ([field, value]) => `${shortened(field, 80)} is now ${shortened(printJson(value), 120)}`,
  )
  return told.join(", ") || "a field that was shown is gone or differs"
}
