// The events of an approval. Its expiry is posted ahead of time, and a decline or a withdrawal takes that letter back.
import * as Effect from "effect/Effect"
import type { Docket } from "../consent/Docket.ts"
import { Ledger } from "../ledger/Ledger.ts"
import type { Stored } from "../ledger/LedgerStore.ts"
import { Safe } from "../ledger/Safe.ts"
import { describeApprovers } from "../policy/Approvers.ts"
import { CurrentOutbox, type Letter, letterIdOf, post } from "./Outbox.ts"

export type Ending = "approved" | "declined" | "withdrawn"

export interface Announcer {
  asked(docket: Docket, url: string | undefined): Stored<void>
  /** It works in any process, also one with no receiver of its own, such as a terminal's. */
  ended(id: string, ending: Ending, approver?: string): Stored<void>
}

export const makeAnnouncer: Effect.Effect<Announcer, never, Ledger | Safe> = Effect.gen(function* () {
  const [ledger, safe, outbox] = [yield* Ledger, yield* Safe, yield* CurrentOutbox]
  return {
    asked: Effect.fnUntraced(function* (
      { id, entry, asker, person, approvers = [], askedAt, expiresAt },
      url,
    ) {
      if (!outbox) return
      const about = { id, url, tool: entry.tool, caller: asker, tenant: person?.tenant }
      const waitingFor = describeApprovers(approvers) || undefined
      yield* post(ledger, safe, outbox.name, { ...about, type: "approval.expired", at: expiresAt })
      yield* post(ledger, safe, outbox.name, {
        ...about,
        type: "approval.requested",
        at: askedAt,
        waitingFor,
        expiresAt,
      })
      yield* outbox.wake
    }),
    ended: Effect.fnUntraced(function* (id, ending, approver) {
      const expiryId = letterIdOf({ type: "approval.expired", id })
      const expiry = yield* safe.fetch<Letter>(expiryId)
      if (!expiry) return
      // What is approved can still be withdrawn, or expire before its caller comes back.
      if (ending !== "approved") yield* ledger.records.remove(expiryId)
      const at = yield* ledger.now
      yield* post(ledger, safe, expiry.outbox, {
        ...expiry.notification,
        type: `approval.${ending}`,
        at,
        approver,
      })
      if (outbox) yield* outbox.wake
    }),
  }
})
