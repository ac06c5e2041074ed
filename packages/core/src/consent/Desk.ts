import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Schedule from "effect/Schedule"
import { type LedgerUnavailable, ToolRefused } from "../errors.ts"
import { auditFields, type DetailedEntry, type Details, withDetails } from "../ledger/Details.ts"
import type { NewEntry } from "../ledger/Entry.ts"
import { Ledger } from "../ledger/Ledger.ts"
import { PENDING_PER_OWNER, type Stored } from "../ledger/LedgerStore.ts"
import { Safe } from "../ledger/Safe.ts"
import { type Ending, makeAnnouncer } from "../notify/announcer.ts"
import { type Observer, Observers } from "../Observers.ts"
import { SIDE_BY_SIDE } from "../plan/Plan.ts"
import { type Approvers, claimsOf, covers } from "../policy/Approvers.ts"
import type { Preview } from "../preview/Preview.ts"
import { withHistory } from "../preview/withHistory.ts"
import { entryIdOf, type Sealed } from "./Challenge.ts"
import {
  type Docket,
  DOCKET_LIFETIME_MS,
  needsOthers,
  realmOf,
  RECORDS,
  TRAYS,
  type WaitingCall,
} from "./Docket.ts"

const POLL_MS = 250
/** So many of an owner's latest approvals are looked through for those that have yet to run. */
const RECENT = 200

/** All that is kept of a call while its person decides. It holds no credential. */
export interface Filed extends Docket {
  /** The user at whose terminal it may be decided. */
  readonly terminal?: string | undefined
  readonly preview: Preview
  /** Of each step, to ask the ledger about whenever the preview is read. */
  readonly intents: ReadonlyArray<string>
  /** The sealed challenge, for a caller who makes the same call again without it. */
  readonly token: string
}

export type Decided =
  /** `approvers` are those of the call's that this person is among. */
  | {
      readonly kind: "approved"
      readonly by: string
      readonly approvers?: ReadonlyArray<Approvers> | undefined
    }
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
  readonly docket?: Docket | undefined
  /** While it is pending, with the warnings of this moment in its preview. */
  readonly filed?: Filed | undefined
  /** While it is pending: for each of its approvers, the person who has approved as one so far. */
  readonly signatures?: ReadonlyArray<string | undefined> | undefined
  /** Once the call is claimed, declined or stopped. It outlives the approval. */
  readonly entry?: DetailedEntry | undefined
}

/** The approvers of a pending call for whom nobody has approved yet. */
export const awaitedIn = ({ filed, docket = filed, signatures = [] }: Standing): Array<Approvers> =>
  (docket?.approvers ?? []).filter((_, rule) => signatures[rule] === undefined)

const EXPIRED = { kind: "expired" } as const

const tooMany = () =>
  new ToolRefused({
    code: "too_many_approvals",
    message: `Too many calls are waiting for approval: a caller may have ${PENDING_PER_OWNER}. Nothing was sent. Ask the user to decide on those first.`,
  })

/** Uses a confirmation up with a no. Gives the entry instead if it was used before. */
export const recordDecline = Effect.fnUntraced(function* (
  { ledger, safe }: { readonly ledger: Ledger["Service"]; readonly safe: Safe["Service"] },
  observers: Required<Observer>,
  entry: NewEntry,
  expiresAt: number,
) {
  const result = yield* ledger.claim({ ...entry, expiresAt, state: "declined", runMs: 0, blockMs: 0 })
  if (result.kind === "won") {
    const details = yield* safe.unlock<Details>(entry.details ?? "", entry.id)
    observers.onAudit({ ...auditFields(entry, details), outcome: "declined" })
  }
  return result.kind === "used" ? result.entry : undefined
})

const make = Effect.gen(function* () {
  const [ledger, safe, observers] = [yield* Ledger, yield* Safe, yield* Observers]
  const [store, announcer] = [ledger.approvals, yield* makeAnnouncer]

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

  const signaturesOf = ({ id, approvers = [] }: Docket) =>
    Effect.forEach(approvers, (_, rule) => safe.fetch<string>(RECORDS.signature(id, rule)))

  /** Puts it where its caller's inbox, and its approvers', will find it. */
  const distribute = Effect.fnUntraced(function* (docket: Docket) {
    const { id, entry, approvers = [], askedAt, expiresAt } = docket
    const [realm, keptUntil] = [realmOf(docket), askedAt + DOCKET_LIFETIME_MS]
    const putIn = (tray: string, until: number) =>
      safe.keepUntil(RECORDS.inTray(id, tray), docket, until, tray)
    yield* safe.keepUntil(RECORDS.docket(id), docket, keptUntil, TRAYS.askedBy(entry.owner))
    if (needsOthers(docket)) yield* putIn(TRAYS.waitingIn(realm), expiresAt)
    const trays = new Set(approvers.flatMap(claimsOf).map((claim) => TRAYS.decidedBy(realm, claim)))
    yield* Effect.forEach(trays, (tray) => putIn(tray, keptUntil), SIDE_BY_SIDE)
  })

  const record = Effect.fnUntraced(function* (
    docket: Docket,
    decided: Decided,
    ending: Ending = decided.kind,
  ) {
    const { id, entry, action } = docket
    const locked = yield* safe.lock<Recorded>({ ...decided, owner: entry.owner, action }, `decision ${id}`)
    if (!(yield* store.decide(id, locked))) return false
    if (needsOthers(docket))
      yield* ledger.records.remove(RECORDS.inTray(id, TRAYS.waitingIn(realmOf(docket))))
    yield* announcer.ended(id, ending, ending === "withdrawn" ? undefined : decided.by)
    return true
  })

  /** The entry is what stops the call, also one that is approved. Says whether it did. */
  const stop = Effect.fnUntraced(function* (
    { entry, expiresAt }: Docket,
    approver: string | undefined,
    why: Pick<Details, "isWithdrawn" | "reason">,
  ) {
    const known = yield* safe.unlock<Details>(entry.details ?? "", entry.id)
    const details = yield* safe.lock<Details>({ ...known, ...why }, entry.id)
    return !(yield* recordDecline({ ledger, safe }, observers, { ...entry, approver, details }, expiresAt))
  })

  const askedBy = (owner: string) =>
    Effect.map(safe.list<Docket>(TRAYS.askedBy(owner), RECENT), (recent) => recent.map(({ value }) => value))

  /** Each person writes before they read, so of two who sign at once, one sees both signatures. */
  const approve = Effect.fnUntraced(function* (filed: Filed, decided: Decided & { kind: "approved" }) {
    const { id, approvers = [] } = filed
    if (approvers.length === 0) return yield* record(filed, decided)
    const decision = yield* decisionNow(id)
    const met = [...approvers.keys()].filter((rule) =>
      covers(decided.approvers, approvers.slice(rule, rule + 1)),
    )
    if (decision.kind !== "pending" || met.length === 0) return false
    for (const rule of met) yield* safe.keep(RECORDS.signature(id, rule), decided.by, decision.msLeft)
    const signatures = yield* signaturesOf(filed)
    if (signatures.includes(undefined)) return true
    return yield* record(filed, { kind: "approved", by: [...new Set(signatures)].join(", "), approvers })
  })

  return Desk.of({
    file: Effect.fnUntraced(function* (filed, call) {
      const { preview: _preview, intents: _intents, token, terminal: _terminal, ...docket } = filed
      const { id, expiresAt, entry } = docket
      const content = yield* safe.lock(filed, `approval ${id}`)
      if (!(yield* store.add({ id, expiresAt, owner: entry.owner, content }))) yield* tooMany()
      yield* distribute(docket)
      yield* safe.keepUntil<WaitingCall>(RECORDS.call(entry.id), { ...call, id, token }, expiresAt)
      yield* safe.keepUntil(RECORDS.latest(call.sealed), { id, token }, expiresAt)
    }, Effect.uninterruptible),
    docket: (id) => safe.fetch(RECORDS.docket(id)),
    signatures: signaturesOf,
    waitingCall: (entryId) => safe.fetch(RECORDS.call(entryId)),
    latest: (sealed) => safe.fetch(RECORDS.latest(sealed)),
    approved: Effect.fnUntraced(function* (owner) {
      const [recent, now] = [yield* askedBy(owner), yield* ledger.now]
      const live = recent.filter(({ expiresAt }) => expiresAt > now)
      const hasYetToRun = Effect.fnUntraced(function* ({ id, entry }: Docket) {
        return !(yield* ledger.find(entry.id)) && (yield* decisionNow(id)).kind === "approved"
      })
      return yield* Effect.filter(live, hasYetToRun, SIDE_BY_SIDE)
    }),
    askedBy,
    decision: (id, waitMs) =>
      Effect.repeat(decisionNow(id), {
        while: ({ kind }) => kind === "pending",
        schedule: Schedule.spaced(POLL_MS),
        times: Math.floor(waitMs / POLL_MS),
      }),
    announce: Effect.fnUntraced(function* (docket, url) {
      yield* announcer.asked(docket, url)
      // A quick person decides while their browser is still being opened.
      const decision = yield* decisionNow(docket.id)
      if ("by" in decision) yield* announcer.ended(docket.id, decision.kind, decision.by)
    }, Effect.uninterruptible),
    discard: Effect.fnUntraced(function* (id) {
      yield* store.remove(id)
      yield* ledger.records.remove(RECORDS.docket(id))
      yield* announcer.ended(id, "withdrawn")
    }),
    withdraw: Effect.fnUntraced(function* (docket) {
      const { id, entry } = docket
      const before = yield* decisionNow(id)
      const reason = `The caller withdrew it${before.kind === "approved" ? ` after ${before.by} had approved it` : ""}.`
      if (!(yield* stop(docket, undefined, { isWithdrawn: true, reason }))) return false
      const withdrawal = { kind: "declined", by: entry.caller, reason } as const
      // An approval stays on record as the decision.
      if (!(yield* record(docket, withdrawal, "withdrawn"))) yield* announcer.ended(id, "withdrawn")
      yield* ledger.records.remove(RECORDS.call(entry.id))
      return true
    }, Effect.uninterruptible),
    pending: Effect.fnUntraced(function* (owner) {
      const all = yield* Effect.forEach(yield* store.undecided(owner), filedAs)
      return all.filter((filed) => filed !== undefined)
    }),
    read: Effect.fnUntraced(function* (id) {
      // In this order, whatever happens between two reads is seen by the later one.
      const [docket, filed, decision, found] = [
        yield* safe.fetch<Docket>(RECORDS.docket(id)),
        yield* filedAs(id),
        yield* decisionNow(id),
        yield* ledger.find(entryIdOf(id)),
      ]
      const entry = found && (yield* withDetails(found, safe))
      if (decision.kind !== "pending") return { decision, docket, entry }
      if (!filed || entry) return { decision: EXPIRED, docket, entry }
      const histories = yield* Effect.forEach(filed.intents, (intent) => ledger.history(intent), SIDE_BY_SIDE)
      const preview = withHistory(filed.preview, histories)
      return { decision, docket, filed: { ...filed, preview }, signatures: yield* signaturesOf(filed) }
    }),
    decide: Effect.fnUntraced(function* (filed, decided) {
      if (decided.kind === "approved") return yield* approve(filed, decided)
      const isTaken = yield* record(filed, decided)
      // Here and not at the model's repeat, which may never come.
      if (isTaken) yield* stop(filed, decided.by, { reason: decided.reason })
      return isTaken
    }, Effect.uninterruptible),
  })
})

/** Where the gate leaves a call, and a page or a terminal picks it up. Who may decide is for those to check. */
export class Desk extends Context.Service<
  Desk,
  {
    file(
      filed: Filed,
      call: Pick<WaitingCall, "sealed" | "args">,
    ): Effect.Effect<void, ToolRefused | LedgerUnavailable>
    /** Notifies of an approval that was just filed, and whose person has been invited. */
    announce(docket: Docket, url: string | undefined): Stored<void>
    docket(id: string): Stored<Docket | undefined>
    signatures(docket: Docket): Stored<Standing["signatures"]>
    waitingCall(entryId: string): Stored<WaitingCall | undefined>
    /** The last approval that was asked for this very call, until it expires. */
    latest(sealed: Sealed): Stored<Pick<Filed, "id" | "token"> | undefined>
    /** What is approved, and has yet to be run by its caller. */
    approved(owner: string): Stored<ReadonlyArray<Docket>>
    /** An owner's latest approvals, whatever became of them, the newest first. */
    askedBy(owner: string): Stored<ReadonlyArray<Docket>>
    /** Waits up to `waitMs` for the person. */
    decision(id: string, waitMs: number): Stored<Decision>
    /** Takes an approval away, and erases what it showed. */
    discard(id: string): Stored<void>
    /** The caller takes a call back, approved or not. False if it has been taken up or declined. */
    withdraw(docket: Docket): Stored<boolean>
    /** What waits for a decision, of one owner or of all, the oldest first. */
    pending(owner?: string): Stored<ReadonlyArray<Filed>>
    read(id: string): Stored<Standing>
    /** Says whether it was taken, which only the first decision is, and only in time. An approval may leave others to give theirs. */
    decide(filed: Filed, decided: Decided): Stored<boolean>
  }
>()("countersign/Desk") {
  static readonly layer: Layer.Layer<Desk, never, Ledger | Safe> = Layer.effect(Desk, make)
}
