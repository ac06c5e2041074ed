import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { cipherOf } from "../Cipher.ts"
import { type NamedKey, Sealer } from "../consent/Sealer.ts"
import type { LedgerUnavailable } from "../errors.ts"
import { atOnce, inRotation, inSlices } from "../turns.ts"
import { Ledger } from "./Ledger.ts"
import type { KeptRecord, Stored } from "./LedgerStore.ts"

/** Longer records are opened one at a time, or many at once could fill the heap. */
const OPENED_IN_TURN = 1_000_000
const NEVER = Date.parse("9999-01-01T00:00:00Z")

/** What the safe holds under a seal key's id: the keys that sealed before it, in base64. */
type Inheritance = ReadonlyArray<string>

interface Keepsake<A> extends Pick<KeptRecord, "owner" | "expiresAt"> {
  readonly value: A
}

const nameOf = ({ id }: NamedKey) => `keys before ${id}`

const make = Effect.gen(function* () {
  const [{ records }, sealer] = [yield* Ledger, yield* Sealer]
  let ring: ReadonlyArray<NamedKey> | undefined
  const ownKeys = Effect.suspend(() =>
    ring ? Effect.succeed(ring) : Effect.map(sealer.keysFor("storage"), (keys) => (ring = keys)),
  )

  /** Nothing for a key that has never sealed. */
  const inheritanceOf = (named: NamedKey) =>
    Effect.map(
      records.content(nameOf(named)),
      (content) => content && atOnce(cipherOf<Inheritance>([named.key]).decrypt(content, nameOf(named))),
    )

  /** Each key of the ring that has sealed, and all that it has inherited. */
  const lineage = Effect.gen(function* () {
    const lines = yield* Effect.forEach(yield* ownKeys, (named) =>
      Effect.map(inheritanceOf(named), (older) =>
        older ? [Buffer.from(named.key).toString("base64"), ...older] : [],
      ),
    )
    return [...new Set(lines.flat())]
  })

  let inherited: ReadonlyArray<Uint8Array> | undefined
  const lock = <A>(value: A, context: string) =>
    Effect.flatMap(ownKeys, (keys) =>
      inRotation(() => cipherOf<A>(keys.map(({ key }) => key)).encrypt(value, context)),
    )

  const unlock = Effect.fnUntraced(function* <A>(text: string, context: string) {
    const openedBy = (keys: ReadonlyArray<Uint8Array>) =>
      (text.length > OPENED_IN_TURN ? inSlices : inRotation)(() => cipherOf<A>(keys).decrypt(text, context))
    const opened = yield* openedBy((yield* ownKeys).map(({ key }) => key))
    if (opened !== undefined) return opened
    inherited ??= (yield* lineage).map((key) => Buffer.from(key, "base64"))
    return yield* openedBy(inherited)
  })

  const keepUntil = <A>(id: string, value: A, expiresAt: number, owner?: string) =>
    Effect.flatMap(lock(value, id), (content) => records.put({ id, owner, content, expiresAt }))

  const fetchIf = <A, E>(id: string, admit: (length: number) => Effect.Effect<void, E>) =>
    Effect.flatMap(records.content(id), (content) =>
      content === undefined
        ? Effect.undefined
        : Effect.andThen(admit(content.length), unlock<A>(content, id)),
    )

  return Safe.of({
    lock,
    unlock,
    keep: (id, value, lifetimeMs, owner) =>
      Effect.flatMap(lock(value, id), (content) => records.putFor({ id, owner, content }, lifetimeMs)),
    keepUntil,
    fetch: (id) => fetchIf(id, () => Effect.void),
    fetchIf,
    change: <A>(id: string, next: (current: A | undefined) => Keepsake<A> | undefined) =>
      Effect.gen(function* () {
        for (;;) {
          const before = yield* records.content(id)
          const wanted = next(before === undefined ? undefined : yield* unlock<A>(before, id))
          if (!wanted) return undefined
          const { value, ...record } = wanted
          if (yield* records.swap({ ...record, id, content: yield* lock(value, id) }, before)) return value
        }
      }),
    list: <A>(owner: string, limit: number, before?: number) =>
      Effect.gen(function* () {
        const opened: Array<{ value: A; expiresAt: number }> = []
        for (const { id, content, expiresAt } of yield* records.list(owner, limit, before)) {
          const value = yield* unlock<A>(content, id)
          if (value !== undefined) opened.push({ value, expiresAt })
        }
        return opened
      }),
    inherit: Effect.gen(function* () {
      const [current] = yield* ownKeys
      if (!current) return
      const [id, keys] = [nameOf(current), yield* lineage]
      const older = keys.filter((key) => !Buffer.from(key, "base64").equals(current.key))
      if ((yield* inheritanceOf(current))?.length === older.length) return
      yield* records.put({
        id,
        content: atOnce(cipherOf<Inheritance>([current.key]).encrypt(older, id)),
        expiresAt: NEVER,
      })
    }),
  })
})

/** Encrypts what a person or an undo needs later. It still opens after the seal key that locked it is retired. */
export class Safe extends Context.Service<
  Safe,
  {
    /** The text opens only with the same context, so it cannot be moved to another entry. */
    lock<A>(value: A, context: string): Stored<string>
    unlock<A>(text: string, context: string): Stored<A | undefined>
    /** Stores the value, locked, for this long. */
    keep<A>(id: string, value: A, lifetimeMs: number, owner?: string): Stored<void>
    keepUntil<A>(id: string, value: A, expiresAt: number, owner?: string): Stored<void>
    fetch<A>(id: string): Stored<A | undefined>
    /** `admit` is told its length before it is opened, and may refuse. */
    fetchIf<A, E>(
      id: string,
      admit: (length: number) => Effect.Effect<void, E>,
    ): Effect.Effect<A | undefined, E | LedgerUnavailable>
    /** Replaces the value in one atomic step, and gives the new one. `next` may run again, and may answer nothing. */
    change<A>(id: string, next: (current: A | undefined) => Keepsake<A> | undefined): Stored<A | undefined>
    /** As `RecordStore.list`. */
    list<A>(owner: string, limit: number, before?: number): Stored<Array<{ value: A; expiresAt: number }>>
    /** Lets the current seal key open what the ring's older keys locked. A server does this as it starts. */
    readonly inherit: Stored<void>
  }
>()("countersign/Safe") {
  static readonly layer: Layer.Layer<Safe, never, Ledger | Sealer> = Layer.effect(Safe, make)
}
