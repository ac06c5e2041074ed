// SQLite runs on the main thread, and takes about 25 ms to store or to wipe a megabyte. So a long record is kept as
// several short ones, between which other calls are served, and one that names them.
import { randomUUID } from "node:crypto"
import { type LedgerUnavailable, letOthersRun, type RecordStore, type Stored } from "@countersign/core"
import * as Effect from "effect/Effect"

const PART_LENGTH = 256 * 1024
const NAMES_PARTS = "in parts: "
/** The parts are written first, and must not expire before the record that names them. */
const SPARE_MS = 60_000

const partsNamedBy = (stored: string | undefined): Array<string> =>
  stored?.startsWith(NAMES_PARTS) ? stored.slice(NAMES_PARTS.length).split(" ") : []

const oneByOne = <A>(ids: ReadonlyArray<string>, work: (id: string, index: number) => Stored<A>) =>
  Effect.forEach(ids, (id, index) => Effect.andThen(letOthersRun, work(id, index)))

export function inParts(records: RecordStore): RecordStore {
  const removeParts = (stored: string | undefined) =>
    oneByOne(partsNamedBy(stored), (id) => records.remove(id))

  /** Nothing if a part is gone, since the record has just been replaced or removed. */
  function wholeOf(stored: string | undefined): Stored<string | undefined> {
    const ids = partsNamedBy(stored)
    if (ids.length === 0) return Effect.succeed(stored)
    return Effect.map(
      oneByOne(ids, (id) => records.content(id)),
      (parts) => (parts.includes(undefined) ? undefined : parts.join("")),
    )
  }

  /** Begins again if the record was replaced while its parts were read. */
  const contentAfter = Effect.fnUntraced(function* (
    id: string,
    stored: string | undefined,
  ): Effect.fn.Return<string | undefined, LedgerUnavailable> {
    const whole = yield* wholeOf(stored)
    if (whole !== undefined || stored === undefined) return whole
    const now = yield* records.content(id)
    return now === stored ? undefined : yield* contentAfter(id, now)
  })

  const write = Effect.fnUntraced(function* (
    { id, content }: { readonly id: string; readonly content: string },
    putPart: (part: { readonly id: string; readonly content: string }) => Stored<void>,
    put: (stored: string) => Stored<void>,
  ) {
    const count = content.length > PART_LENGTH ? Math.ceil(content.length / PART_LENGTH) : 0
    const ids = Array.from({ length: count }, () => `part-${randomUUID()}`)
    yield* oneByOne(ids, (part, at) =>
      putPart({ id: part, content: content.slice(at * PART_LENGTH, (at + 1) * PART_LENGTH) }),
    )
    const replaced = yield* records.content(id)
    yield* put(count > 0 ? NAMES_PARTS + ids.join(" ") : content)
    yield* removeParts(replaced)
  })

  return {
    put: (record) =>
      write(
        record,
        (part) => records.put({ ...part, expiresAt: record.expiresAt + SPARE_MS }),
        (content) => records.put({ ...record, content }),
      ),
    putFor: (record, lifetimeMs) =>
      write(
        record,
        (part) => records.putFor(part, lifetimeMs + SPARE_MS),
        (content) => records.putFor({ ...record, content }, lifetimeMs),
      ),
    swap: Effect.fnUntraced(function* (record, expected) {
      const stored = yield* records.content(record.id)
      const isSwapped =
        (yield* wholeOf(stored)) === expected &&
        (yield* records.swap(record, expected === undefined ? undefined : stored))
      if (isSwapped) yield* removeParts(stored)
      return isSwapped
    }),
    content: (id) => Effect.flatMap(records.content(id), (stored) => contentAfter(id, stored)),
    count: (owner) => records.count(owner),
    list: Effect.fnUntraced(function* (owner, limit, before) {
      const listed = yield* Effect.forEach(yield* records.list(owner, limit, before), (record) =>
        Effect.map(wholeOf(record.content), (content) =>
          content === undefined ? [] : [{ ...record, content }],
        ),
      )
      return listed.flat()
    }),
    remove: Effect.fnUntraced(function* (id) {
      const stored = yield* records.content(id)
      yield* records.remove(id)
      yield* removeParts(stored)
    }),
  }
}
