import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Schedule from "effect/Schedule"
import type { Person } from "../Caller.ts"
import { type LedgerUnavailable, ToolRefused } from "../errors.ts"
import { type DetailedEntry, withDetails } from "../ledger/Details.ts"
import type { NewEntry } from "../ledger/Entry.ts"
import { Ledger } from "../ledger/Ledger.ts"
import { PENDING_PER_OWNER, type Stored } from "../ledger/LedgerStore.ts"
import { Safe } from "../ledger/Safe.ts"
import { type Observer, Observers } from "../Observers.ts"
import { SIDE_BY_SIDE } from "../plan/Plan.ts"
import type { Level } from "../policy/Level.ts"
import { titleOf } from "../preview/groups.ts"
import type { Preview } from "../preview/Preview.ts"
import { withHistory } from "../preview/withHistory.ts"
import { entryIdOf } from "./Challenge.ts"

const POLL_MS = 250

/** All that is kept of a call while its person decides. It holds no credential. */
export interface Filed {
  /** The challenge's. */
  readonly id: string
  readonly level: Level
  readonly expiresAt: number
  /** The entry that a decline makes, which also says whose call this is. */
  readonly entry: NewEntry
  readonly binding: string
  readonly person?: Person | undefined
  readonly resource?: string | undefined
  /** The user at whose terminal it may be decided. */
  readonly terminal?: string | undefined
  readonly preview: Preview
  /** Of each step, to ask the ledger about whenever the preview is read. */
  readonly intents: ReadonlyArray<string>
  /** The sealed challenge, for a caller who makes the same call again without it. */
  readonly token: string
}

export type Decided =
  | { readonly kind: "approved"; readonly by: string }
  | { readonly kind: "declined"; readonly by: string; readonly reason?: string | undefined }

/** The filed call is erased by its decision, so this keeps whose it was and what it does. */
type Recorded = Decided & { readonly owner: string; readonly action: string }

export type Decision =
  | (Recorded & { readonly msLeft: number })
  | { readonly kind: "pending"; readonly msLeft: number }
  | { readonly kind: "expired" }

/** Where an approval stands, and what the ledger knows of its call. */
export interface Standing {
  readonly decision: Decision
  /** While it is pending, with the warnings of this moment in its preview. */
  readonly filed?: Filed | undefined
  /** Once the call is claimed, declined or stopped. It outlives the approval. */
  readonly entry?: DetailedEntry | undefined
}

const EXPIRED = { kind: "expired" } as const

const tooMany = () =>
  new ToolRefused({
    code: "too_many_approvals",
    message: `Too many calls are waiting for approval: a caller may have ${PENDING_PER_OWNER}. Nothing was sent. Ask the user to decide on those first.`,
  })

/** Uses a confirmation up with a no. Gives the entry instead if it was used before. */
export const recordDecline = Effect.fnUntraced(function* (
  ledger: Ledger["Service"],
  observers: Required<Observer>,
  entry: NewEntry,
  expiresAt: number,
) {
  const result = yield* ledger.claim({ ...entry, expiresAt, state: "declined", runMs: 0, blockMs: 0 })
  const { id: confirmation, caller, tool, digest, level, approver } = entry
  if (result.kind === "won")
    observers.onAudit({ caller, tool, digest, level, approver, confirmation, outcome: "declined" })
  return result.kind === "used" ? result.entry : undefined
})

const make = Effect.gen(function* () {
  const [ledger, safe, observers] = [yield* Ledger, yield* Safe, yield* Observers]
  const store = ledger.approvals

  const decisionNow = Effect.fnUntraced(function* (
    id: string,
  ): Effect.fn.Return<Decision, LedgerUnavailable> {
    const status = yield* store.status(id)
    if (!status) return EXPIRED
    const { msLeft, decision } = status
    if (decision === undefined) return { kind: "pending", msLeft }
    // It is encrypted so that whoever can write to the store still cannot approve.
    const decided = yield* safe.unlock<Recorded>(decision, `decision ${id}`)
    return decided ? { ...decided, msLeft } : EXPIRED
  })

  const filedAs = (id: string) =>
    Effect.flatMap(store.content(id), (content) =>
      content ? safe.unlock<Filed>(content, `approval ${id}`) : Effect.undefined,
    )

  return Desk.of({
    file: Effect.fnUntraced(function* (filed) {
      const { id, expiresAt, entry } = filed
      const content = yield* safe.lock(filed, `approval ${id}`)
      if (!(yield* store.add({ id, expiresAt, owner: entry.owner, content }))) yield* tooMany()
    }),
    decision: (id, waitMs) =>
      Effect.repeat(decisionNow(id), {
        while: ({ kind }) => kind === "pending",
        schedule: Schedule.spaced(POLL_MS),
        times: Math.floor(waitMs / POLL_MS),
      }),
    withdraw: (id) => store.remove(id),
    pending: Effect.fnUntraced(function* (owner) {
      const all = yield* Effect.forEach(yield* store.undecided(owner), filedAs)
      return all.filter((filed) => filed !== undefined)
    }),
    read: Effect.fnUntraced(function* (id) {
      // In this order, whatever happens between two reads is seen by the later one.
      const [filed, decision, found] = [
        yield* filedAs(id),
        yield* decisionNow(id),
        yield* ledger.find(entryIdOf(id)),
      ]
      const entry = found && (yield* withDetails(found, safe))
      if (decision.kind !== "pending") return { decision, entry }
      if (!filed || entry) return { decision: EXPIRED, entry }
      const histories = yield* Effect.forEach(filed.intents, (intent) => ledger.history(intent), SIDE_BY_SIDE)
      return { decision, filed: { ...filed, preview: withHistory(filed.preview, histories) } }
    }),
    decide: Effect.fnUntraced(function* ({ id, entry, expiresAt, preview }, decided) {
      const recorded: Recorded = { ...decided, owner: entry.owner, action: titleOf(preview) }
      const isTaken = yield* store.decide(id, yield* safe.lock(recorded, `decision ${id}`))
      // Here and not at the model's repeat, which may never come.
      if (isTaken && decided.kind === "declined")
        yield* recordDecline(ledger, observers, { ...entry, approver: decided.by }, expiresAt)
      return isTaken
    }, Effect.uninterruptible),
  })
})

/** Where the gate leaves a call, and a page or a terminal picks it up. Who may decide is for those to check. */
export class Desk extends Context.Service<
  Desk,
  {
    file(filed: Filed): Effect.Effect<void, ToolRefused | LedgerUnavailable>
    /** Waits up to `waitMs` for the person. */
    decision(id: string, waitMs: number): Stored<Decision>
    /** Takes an approval away, and erases what it showed. */
    withdraw(id: string): Stored<void>
    /** What waits for a decision, of one owner or of all, the oldest first. */
    pending(owner?: string): Stored<ReadonlyArray<Filed>>
    read(id: string): Stored<Standing>
    /** Says whether it was taken, which only the first decision is, and only in time. */
    decide(filed: Filed, decided: Decided): Stored<boolean>
  }
>()("countersign/Desk") {
  static readonly layer: Layer.Layer<Desk, never, Ledger | Safe> = Layer.effect(Desk, make)
}
