import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import type { Person } from "../Caller.ts"
import { type LedgerUnavailable, ToolRefused } from "../errors.ts"
import { Observers } from "../Observers.ts"
import { type Sheet, sheetOf } from "../preview/Sheet.ts"
import type { Approvals, Decided, Decision } from "./Approvals.ts"
import { PENDING_PER_CALLER } from "./ApprovalStore.ts"
import type { Subject } from "./Challenge.ts"
import { cipherOf } from "./Cipher.ts"
import { Ledger } from "./Ledger.ts"
import { Sealer } from "./Sealer.ts"

const POLL_MS = 250

/** All that is kept of a call while its person decides. It holds no credential. */
export interface Filed {
  readonly id: string
  readonly expiresAt: number
  readonly subject: Subject
  readonly intent: string
  /** The caller's name. */
  readonly caller: string
  readonly person?: Person | undefined
  readonly resource?: string | undefined
  readonly sheet: Sheet
}

export type Standing =
  | { readonly kind: "pending"; readonly filed: Filed; readonly msLeft: number }
  | Exclude<Decision, { readonly kind: "pending" }>

/** Where the gate leaves a call and a page picks it up. Who may decide is for the page to check. */
export interface Desk extends Pick<Approvals, "request" | "decision" | "withdraw"> {
  read(id: string): Effect.Effect<Standing, LedgerUnavailable>
  /** Changes nothing unless it is the first decision, and in time. */
  decide(filed: Filed, decided: Decided): Effect.Effect<void, LedgerUnavailable>
}

const EXPIRED = { kind: "expired" } as const

const tooMany = () =>
  new ToolRefused({
    code: "too_many_approvals",
    message: `Too many calls are waiting for approval: a caller may have ${PENDING_PER_CALLER}. Nothing was sent. Ask the user to decide on those first.`,
  })

export const makeDesk: Effect.Effect<Desk, never, Ledger | Sealer> = Effect.gen(function* () {
  const [ledger, sealer, observers] = [yield* Ledger, yield* Sealer, yield* Observers]
  const store = ledger.approvals
  const contents = cipherOf<Filed>(sealer.keysFor("approval content"))
  // So whoever can write to the store still cannot approve.
  const decisions = cipherOf<Decided>(sealer.keysFor("approval decision"))

  const decisionNow = (id: string) =>
    Effect.map(store.status(id), (status) => {
      if (!status) return EXPIRED
      if (status.decision === undefined) return { kind: "pending" as const, msLeft: status.msLeft }
      return decisions.decrypt(status.decision, id) ?? EXPIRED
    })

  /** Here and not at the model's repeat, which may never come. */
  const recordDecline = Effect.fnUntraced(function* (filed: Filed, approver: string) {
    const { id, expiresAt, subject, intent, caller } = filed
    const who = { caller, approver, level: "approval" as const }
    const claim = { ...subject, ...who, id, intent, expiresAt, runMs: 0, blockMs: 0 }
    if ((yield* ledger.claim({ ...claim, state: "declined" })).kind !== "won") return
    const { tool, digest } = subject
    observers.onAudit({ ...who, tool, digest, confirmation: id, outcome: "declined" })
  })

  return {
    request: Effect.fnUntraced(function* ({
      challenge: { id, expiresAt },
      subject,
      intent,
      caller,
      preview,
    }) {
      const { person, resource } = caller
      const { name } = yield* caller.identity
      const filed = {
        id,
        expiresAt,
        subject,
        intent,
        caller: name,
        person,
        resource,
        sheet: sheetOf(preview),
      }
      const content = contents.encrypt(filed, id)
      if (!(yield* store.add({ id, expiresAt, binding: subject.binding, content }))) yield* tooMany()
    }),
    decision: (id, waitMs) =>
      Effect.repeat(decisionNow(id), {
        while: ({ kind }) => kind === "pending",
        schedule: Schedule.spaced(POLL_MS),
        times: Math.floor(waitMs / POLL_MS),
      }),
    withdraw: (id) => store.remove(id),
    read: Effect.fnUntraced(function* (id) {
      // In this order, a decision between the two reads is seen as one.
      const content = yield* store.content(id)
      const decision = yield* decisionNow(id)
      if (decision.kind !== "pending") return decision
      const filed = content && contents.decrypt(content, id)
      return filed ? { ...decision, filed } : EXPIRED
    }),
    decide: Effect.fnUntraced(function* (filed, decided) {
      const first = yield* store.decide(filed.id, decisions.encrypt(decided, filed.id))
      if (first && decided.kind === "declined") yield* recordDecline(filed, decided.by)
    }, Effect.uninterruptible),
  }
})
