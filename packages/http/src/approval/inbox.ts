// What an inbox lists. Every read is of a tray or by id, and bounded, so a long past costs nothing.
import {
  type Approvers,
  awaitedIn,
  covers,
  Desk,
  distinctBy,
  type Docket,
  Ledger,
  type LedgerUnavailable,
  MOST_STEPS,
  needsOthers,
  Safe,
  type Standing,
  type Stored,
  withDetails,
} from "@countersign/core"
import * as Effect from "effect/Effect"

const PAGE = 10
const MOST_WAITING = 500
const SIDE_BY_SIDE = { concurrency: 4 }

/** Whose inbox it is. */
export interface Reader {
  /** Whose calls are their own. */
  readonly owners: ReadonlyArray<string>
  /** The trays of what waits for approvers in their tenant, and of all that they asked for or may decide. */
  readonly waitingTrays: ReadonlyArray<string>
  readonly trays: ReadonlyArray<string>
  isOwn(docket: Docket): boolean
  among(docket: Docket): ReadonlyArray<Approvers>
}

export interface Item extends Standing {
  readonly docket: Docket
  readonly isOwn: boolean
  /** For a plan that has begun, how many of its steps have succeeded. */
  readonly succeeded?: number | undefined
}

export interface Inbox {
  readonly forYou: ReadonlyArray<Item>
  readonly forOthers: ReadonlyArray<Item>
  readonly past: ReadonlyArray<Item>
  /** Where the next page of the past begins. */
  readonly older: number | undefined
}

/** With `before`, it gives an older page of the past alone. */
export type ReadInbox = (reader: Reader, before: number | undefined) => Stored<Inbox>

export const makeReadInbox: Effect.Effect<ReadInbox, never, Desk | Ledger | Safe> = Effect.gen(function* () {
  const [desk, ledger, safe] = [yield* Desk, yield* Ledger, yield* Safe]

  const listed = (trays: ReadonlyArray<string>, limit: number, before?: number) =>
    Effect.map(
      Effect.forEach(trays, (tray) => safe.list<Docket>(tray, limit, before), SIDE_BY_SIDE),
      (lists) => lists.flat().sort((a, b) => b.expiresAt - a.expiresAt),
    )

  const waitingFor = Effect.fnUntraced(function* (reader: Reader) {
    const own = (yield* Effect.forEach(reader.owners, (owner) => desk.pending(owner), SIDE_BY_SIDE)).flat()
    const others = (yield* listed(reader.waitingTrays, MOST_WAITING)).map(({ value }) => value)
    const dockets = [
      ...own.filter((one) => reader.isOwn(one)),
      ...others.filter((one) => reader.among(one).length > 0),
    ]
    return yield* Effect.forEach(
      dockets.sort((a, b) => a.expiresAt - b.expiresAt),
      Effect.fnUntraced(function* (docket): Effect.fn.Return<Item, LedgerUnavailable> {
        const [decision, signatures] = [yield* desk.decision(docket.id, 0), yield* desk.signatures(docket)]
        return { docket, decision, signatures, isOwn: reader.isOwn(docket) }
      }),
      SIDE_BY_SIDE,
    )
  })

  const outcomesOf = Effect.fnUntraced(function* (reader: Reader, dockets: ReadonlyArray<Docket>) {
    const ids = dockets.map(({ entry }) => entry.id)
    const entries = ids.length > 0 ? yield* ledger.list({ ids, limit: ids.length }) : []
    const now = entries.length < ids.length ? yield* ledger.now : 0
    const itemOf = Effect.fnUntraced(function* (docket: Docket) {
      const found = entries.find(({ id }) => id === docket.entry.id)
      // Of the details, a list needs only whether a decline was a withdrawal.
      const entry: Item["entry"] = found?.state === "declined" ? yield* withDetails(found, safe) : found
      const isOver = entry !== undefined || docket.expiresAt <= now
      const decision = isOver ? { kind: "expired" as const } : yield* desk.decision(docket.id, 0)
      const isPartly = entry?.steps && entry.state !== "succeeded" && entry.state !== "declined"
      const done = isPartly
        ? yield* ledger.list({ plan: entry.id, state: "succeeded", limit: MOST_STEPS })
        : undefined
      const succeeded = entry?.state === "succeeded" ? entry.steps : done?.length
      return { docket, decision, entry, succeeded, isOwn: reader.isOwn(docket) } satisfies Item
    })
    return yield* Effect.forEach(dockets, itemOf, SIDE_BY_SIDE)
  })

  return Effect.fnUntraced(function* (reader, before) {
    const all = before === undefined ? yield* waitingFor(reader) : []
    const waiting = all.filter(({ decision }) => decision.kind === "pending")
    const isForReader = (item: Item) =>
      needsOthers(item.docket)
        ? awaitedIn(item).some((one) => covers(reader.among(item.docket), [one]))
        : true

    // What still waits is in the trays too, and takes no room on the page.
    const room = PAGE + waiting.length
    const found = yield* listed(reader.trays, room + 1, before)
    const distinct = distinctBy(found, ({ value }) => value.id)
    const last = distinct.length > room ? distinct[room - 1]?.expiresAt : undefined
    const dockets = distinct
      .filter(({ expiresAt }) => expiresAt >= (last ?? 0))
      .map(({ value }) => value)
      .filter((docket) => reader.isOwn(docket) || reader.among(docket).length > 0)
    const past = yield* outcomesOf(reader, dockets)
    return {
      forYou: waiting.filter(isForReader),
      forOthers: waiting.filter((item) => !isForReader(item)),
      past: past.filter(({ decision }) => decision.kind !== "pending"),
      older: last,
    }
  })
})
