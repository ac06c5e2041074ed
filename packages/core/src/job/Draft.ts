import { fieldName } from "../arguments.ts"
import type { Json, JsonObject } from "../json.ts"
import type { Findings } from "../preview/Findings.ts"
import type { Reply } from "../result/Reply.ts"

export const MOST_STEPS = 1000

/** A field of the answer that a step of the same plan will get. */
export interface Reference {
  /** The number of that step, from 1. */
  readonly step: number
  readonly field: ReadonlyArray<string>
}

/** A reference that stands as a whole argument. */
export interface Link extends Reference {
  readonly at: ReadonlyArray<string | number>
}

/** A step as it is stored: a call by name, which is validated and judged again whenever it is taken up. */
export interface StepDraft {
  readonly name: string
  /** A link's place holds its label. */
  readonly args: JsonObject
  readonly links?: ReadonlyArray<Link> | undefined
  /** What the person must know of this step. Each begins with its point, which ends at a colon. */
  readonly warnings?: ReadonlyArray<string> | undefined
}

/** What makes a call a job: steps that we run ourselves, in order, until one does not succeed. */
export interface Job {
  /** Of a stored plan. Its entry takes this id, so that it runs at most once. */
  readonly id?: string | undefined
  readonly drafts: ReadonlyArray<StepDraft>
  /** What the person must know of the plan as a whole. */
  readonly warnings?: ReadonlyArray<string> | undefined
  /** For each draft, the sealed facts of its target when the plan was made. */
  readonly facts?: ReadonlyArray<string | null> | undefined
  /** The fields that the result is to give. */
  readonly returns?: ReadonlyArray<Reference> | undefined
}

/** What stands for a value that is not known yet, such as `{step 1: id}`. */
export const labelOf = ({ step, field }: Reference): string =>
  `{step ${step}${field.length > 0 ? `: ${fieldName(field)}` : ""}}`

/** A write that has just succeeded. */
export interface Written {
  /** What `look` found just before it. Absent for a write that needed no confirmation, or could not be read. */
  readonly before: Findings | undefined
  /** The API's answer, masked, and before any `select`. */
  readonly reply: Reply
}

/** How to take one write back. A part that cannot be is `irreversible`, and both lists may have entries. */
export interface Undoing {
  readonly drafts: ReadonlyArray<StepDraft>
  readonly irreversible: ReadonlyArray<{
    /** A whole sentence. */
    readonly reason: string
    /** What a deleted object held. */
    readonly held?: Json | undefined
    /** Set for a part that needs no undo, since it is as it was before the write. */
    readonly isAlreadyUndone?: boolean | undefined
  }>
}
