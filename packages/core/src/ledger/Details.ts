import * as Effect from "effect/Effect"
import { splitQuery } from "../ApiRequest.ts"
import type { RefusalCode } from "../errors.ts"
import type { JsonObject } from "../json.ts"
import type { Ledger } from "./Ledger.ts"
import type { AuditEvent } from "../Observers.ts"
import type { Entry, NewEntry } from "./Entry.ts"
import type { Stored } from "./LedgerStore.ts"
import type { Safe } from "./Safe.ts"
import { isoTime } from "./time.ts"

/** What an entry tells a person who has to check it. It is stored encrypted. */
export interface Details {
  /** Such as `Delete repository alice/demo`. */
  readonly action?: string | undefined
  readonly callerLabel?: string | undefined
  /** Where the rules were written that asked for its confirmation. */
  readonly rule?: string | undefined
  readonly method?: string | undefined
  /** With its query. */
  readonly path?: string | undefined
  /** Set on a plan that `apply_plan` took up. Each of its steps has a `number`, from 1. */
  readonly isJob?: boolean | undefined
  /** What a plan's first steps are, since one that is never begun gets no entry. */
  readonly planned?: ReadonlyArray<string> | undefined
  readonly number?: number | undefined
  /** Set when it was declined by its own caller taking it back. */
  readonly isWithdrawn?: boolean | undefined
  /** Why it was declined, in the words of whoever did so. */
  readonly reason?: string | undefined
  /** The identifiers of what it made. */
  readonly made?: JsonObject | undefined
  /** Why it was not sent, or did not succeed. */
  readonly stopped?: { readonly code: RefusalCode | undefined; readonly message: string } | undefined
}

export interface DetailedEntry extends Omit<Entry, "details">, Details {}

/** An entry of format 1 has no details, and those of another key ring do not open. */
export const withDetails = ({ details, ...entry }: Entry, safe: Safe["Service"]): Stored<DetailedEntry> =>
  details === undefined
    ? Effect.succeed(entry)
    : Effect.map(safe.unlock<Details>(details, entry.id), (opened) => ({ ...opened, ...entry }))

/** More than any plan has. */
export const EVERY_STEP = 100_000

/** The entries of the steps directly within a plan, in the order in which they ran. */
export const stepEntriesOf = (
  plan: string,
  ledger: Ledger["Service"],
  safe: Safe["Service"],
): Stored<Array<DetailedEntry>> =>
  ledger.list({ plan, limit: EVERY_STEP }).pipe(
    Effect.flatMap((lastFirst) => Effect.forEach(lastFirst.toReversed(), (step) => withDetails(step, safe))),
    Effect.map((steps) => steps.toSorted((a, b) => (a.number ?? 0) - (b.number ?? 0))),
  )

/** Who did what, for an audit event. */
export function auditFields(entry: NewEntry, details: Details = {}): Omit<AuditEvent, "outcome"> {
  const { id: confirmation, plan, caller, tool, digest, level, approver } = entry
  const { callerLabel: callerName, action: target, rule, method, path } = details
  const request = path && `${method} ${splitQuery(path)[0]}`
  return { caller, callerName, tool, target, request, rule, confirmation, plan, digest, level, approver }
}

/** An entry as the model is told it. */
export const outcomeFields = (entry: DetailedEntry): JsonObject => ({
  id: entry.id,
  state: entry.state,
  step: entry.number,
  tool: entry.tool,
  action: entry.action,
  method: entry.method,
  path: entry.path,
  status: entry.status,
  request_id: entry.requestId,
  at: isoTime(entry.claimedAt),
  made: entry.made,
  reason: entry.reason,
  because: entry.stopped?.message,
  resolved_by: entry.resolvedBy,
})

const STATUS = "confirmation_status"

export const MAY_HAVE_HAPPENED =
  "The outcome is unknown: the write may have happened. Do not try it again. Check with a read whether it took effect, and tell the user."

const MEANINGS: Record<Entry["state"], string> = {
  declined: "It was declined, and nothing was sent. Do not ask again unless the user wants it.",
  not_sent: "It was stopped before it was sent. To try again, start with a call that has no confirmation.",
  dispatched: `It was claimed, and may be running now. Ask ${STATUS} for its outcome, and do not start it again.`,
  succeeded: "It already ran, and succeeded.",
  failed: "It already ran, and failed. To try again, start with a call that has no confirmation.",
  unknown: MAY_HAVE_HAPPENED,
}

export const meaningOf = ({ state }: Pick<Entry, "state">): string => MEANINGS[state]
