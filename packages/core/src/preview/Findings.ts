import type { Json, JsonObject } from "../json.ts"

/** One field that a write would change, as a preview shows it. */
export interface Change {
  readonly field: string
  /** Absent for a field that is not there. */
  readonly before?: Json | undefined
  readonly after?: Json | undefined
  /** For long text, the lines that differ, each after `-`, `+` or a space. It is shown in place of the two sides. */
  readonly diff?: string | undefined
}

/** What a tool found out about a call without making it. All of it is shown as data, not as our words. */
export interface Findings {
  /** What the call does, such as `Delete repository`. The tool's title stands in for it. */
  readonly action?: string | undefined
  /** The name of what it acts on, such as `alice/demo`. */
  readonly target?: string | undefined
  /** A few fields by which a person knows that thing, such as its title, state and identifier. */
  readonly about?: JsonObject | undefined
  /** The whole of what will be deleted or acted on. */
  readonly current?: Json | undefined
  readonly changes?: ReadonlyArray<Change> | undefined
  /** Set when `after` is only what will be sent, and the API may make something else of it. */
  readonly isUncertain?: boolean | undefined
  /** The fields that are there now, and that the write may remove. */
  readonly mayLose?: ReadonlyArray<string> | undefined
  /** What the API's dry run answered. */
  readonly dryRun?: Json | undefined
  /** Anything else, such as a price difference. */
  readonly details?: Json | undefined
  /** What the person must know first, such as that the target could not be read. Each begins with its point. */
  readonly warnings?: ReadonlyArray<string> | undefined
  /** Set when the write could give a masked value away, which only a person may allow. */
  readonly needsPerson?: boolean | undefined
  /** Set when the target or the body was too large to compare, so that what the write touches is not known. */
  readonly isUncompared?: boolean | undefined
  /** Set when the call is itself only a dry run. */
  readonly changesNothing?: boolean | undefined
  /** Set when the tool's `undo` will be able to take the write back. */
  readonly undoable?: boolean | undefined
  /** A strong ETag of what was read. It is sealed, and sent as `If-Match`. */
  readonly etag?: string | undefined
  /**
   * What must still be so when the write is sent, by field: `{exists: false}` for a target that is not there.
   * It is sealed, and found out again before the write. Absent when nothing could be read.
   */
  readonly facts?: JsonObject | undefined
}
