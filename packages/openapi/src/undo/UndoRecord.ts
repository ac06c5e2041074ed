// What is kept of a write, for days and across versions, so that it can be taken back.
import type { Json, JsonObject, StepDraft, Undoing } from "@countersign/core"
import type { Meaning, View } from "../preview/Edit.ts"
import type { FieldPath } from "../preview/FieldPath.ts"

export interface ChangedField {
  readonly steps: FieldPath
  readonly before?: Json | undefined
  readonly after?: Json | undefined
}

/** How the earlier values are sent. */
export type Way = Exclude<Meaning, "strategic">

/** Fields of a thing were changed. */
export interface Edited {
  readonly kind: "edited"
  readonly reader: StepDraft
  /** Where the thing was read before the write gave it another name. */
  readonly formerReader?: StepDraft | undefined
  /** The call that restores, with only those fields of its body that say where the thing is. */
  readonly writer: StepDraft
  readonly way: Way
  readonly mediaType: string
  readonly view: View
  readonly identity: JsonObject
  readonly fields: ReadonlyArray<ChangedField>
  /** The fields that were written, and whose earlier values were masked or are never read. */
  readonly unseen: ReadonlyArray<string>
}

/** Where a new thing may be. */
export interface Candidate {
  readonly reader: StepDraft
  readonly deleter: StepDraft
}

/** A thing was made. */
export interface Made {
  readonly kind: "made"
  readonly candidates: ReadonlyArray<Candidate>
  readonly identity: JsonObject
  /** A digest of each field as it was made. */
  readonly marks: Readonly<Record<string, string>>
  /** The fields that a caller can set. Only for these is it a change that they come or go. Absent if any can be. */
  readonly settable?: ReadonlyArray<string> | undefined
}

/** A rule's call sets fields back to what they were. */
export interface Ruled {
  readonly kind: "ruled"
  readonly reader: StepDraft
  readonly writer: StepDraft
  readonly fields: ReadonlyArray<ChangedField>
}

/** What is to be done was known at once. */
export interface Settled extends Undoing {
  readonly kind: "settled"
}

export type UndoRecord = Edited | Made | Ruled | Settled

export const irreversible = (reason: string, held?: Json): Settled => ({
  kind: "settled",
  drafts: [],
  irreversible: [{ reason, held }],
})
