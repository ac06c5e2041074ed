// Delivers an outbox. Any number of processes may do so at once, since each takes a letter before it sends it.
import * as Effect from "effect/Effect"
import { entryIdOf } from "../consent/Challenge.ts"
import { RECORDS, type WaitingCall } from "../consent/Docket.ts"
import { withDetails } from "../ledger/Details.ts"
import { Ledger } from "../ledger/Ledger.ts"
import type { KeptRecord, Stored } from "../ledger/LedgerStore.ts"
import { Safe } from "../ledger/Safe.ts"
import { Pipeline } from "../Pipeline.ts"
import { DELIVERY_MS, type Letter, letterIdOf, type Notification, post } from "./Outbox.ts"

const MOST_IN_A_ROUND = 200
/** A `Deliver` must end well within this, or another process sends the letter too. */
const TAKEN_MS = 20_000
const LONGEST_PAUSE_MS = 60_000

/** Says whether the receiver took it. */
export type Deliver = (notification: Notification) => Effect.Effect<boolean>

/** Gives one round of work, to be repeated. */
export const makeCourier = Effect.fnUntraced(function* (
  outbox: string,
  deliver: Deliver,
): Effect.fn.Return<Stored<void>, never, Ledger | Safe | Pipeline> {
  const [ledger, safe, pipeline] = [yield* Ledger, yield* Safe, yield* Pipeline]
  const { records } = ledger
  let known = new Set<string>()

  /** They are looked for in the ledger, since the process that lost an outcome may have died. */
  const postUnknown = Effect.fnUntraced(function* (now: number) {
    const lost = yield* ledger.list({
      state: "unknown",
      plan: null,
      since: now - DELIVERY_MS,
      limit: MOST_IN_A_ROUND,
    })
    for (const entry of lost.filter(({ id }) => !known.has(id))) {
      const {
        id,
        tool,
        caller,
        callerLabel,
        approver,
        upstream,
        claimedAt: at,
      } = yield* withDetails(entry, safe)
      const toolset = yield* Effect.orElseSucceed(pipeline.toolset, () => undefined)
      if (!toolset) return
      if (upstream !== undefined && !Object.values(toolset.baseUrls).includes(upstream)) continue
      const approval = (yield* safe.fetch<WaitingCall>(RECORDS.call(id)))?.id ?? id
      const asked = yield* safe.fetch<Letter>(letterIdOf({ type: "approval.requested", id: approval }))
      const { url, tenant } = asked?.notification ?? {}
      yield* post(ledger, safe, outbox, {
        type: "outcome.unknown",
        id,
        at,
        tool,
        caller: callerLabel ?? caller,
        approver,
        url,
        tenant,
      })
    }
    known = new Set(lost.map(({ id }) => id))
  })

  /** False if the receiver failed. */
  const send = Effect.fnUntraced(function* (record: KeptRecord, letter: Letter) {
    const { type, id } = letter.notification
    if (type === "approval.expired" && (yield* ledger.find(entryIdOf(id))))
      return yield* Effect.as(records.remove(record.id), true)
    const tries = letter.tries + 1
    const dueIn = Effect.fnUntraced(function* (ms: number) {
      const content = yield* safe.lock<Letter>(
        { ...letter, tries, dueAt: (yield* ledger.now) + ms },
        record.id,
      )
      return { ...record, content }
    })
    const taken = yield* dueIn(TAKEN_MS)
    if (!(yield* records.swap(taken, record.content))) return true
    const putBack = Effect.ignore(records.swap(record, taken.content))
    const isDelivered = yield* Effect.onInterrupt(deliver(letter.notification), () => putBack)
    // A letter that is delivered stays, outside the outbox, so that it is not posted again.
    const next = isDelivered
      ? { ...taken, owner: undefined }
      : yield* dueIn(Math.min(500 * 2 ** tries, LONGEST_PAUSE_MS))
    yield* records.swap(next, taken.content)
    return isDelivered
  })

  return Effect.gen(function* () {
    const now = yield* ledger.now
    yield* postUnknown(now)
    const happened = yield* records.list(outbox, MOST_IN_A_ROUND, now + DELIVERY_MS + 1)
    for (const record of happened.toReversed()) {
      const letter = yield* safe.unlock<Letter>(record.content, record.id)
      if (letter && letter.dueAt <= now && !(yield* send(record, letter))) return
    }
  })
})
