import { LedgerUnavailable, messageOf, type Stored, Share } from "@countersign/core"
import { type Database, keepPruning, pruneAll, type Statement } from "@countersign/sql"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { Connection } from "./connection.ts"

/** Where the local ledger is kept. */
export interface LocalLedgerOptions {
  /** Where the ledger and its seal key live. It is made when first needed. */
  readonly folder: string
  /** What a refusal says to do when the folder cannot be used. */
  readonly remedy?: string | undefined
}

const REMEDY = "Give the ledger a folder that this process can write to."

export const unavailableIn =
  ({ folder, remedy = REMEDY }: LocalLedgerOptions) =>
  (error: unknown): LedgerUnavailable =>
    new LedgerUnavailable({
      message: `The local ledger in ${folder} cannot be used: ${messageOf(error)}. ${remedy}`,
    })

/** It opens at its first statement, and again after that has failed. */
export const makeDatabase = Effect.fnUntraced(function* (
  options: LocalLedgerOptions,
): Effect.fn.Return<Database, never, Scope.Scope> {
  const scope = yield* Effect.scope
  const fork = Effect.runForkWith(yield* Effect.context())
  let opening: Promise<Connection> | undefined

  async function open(): Promise<Connection> {
    try {
      const connection = await (await import("./connection.ts")).connect(options.folder)
      // Many processes end before the first wait is over, so each also prunes as it opens.
      fork(Effect.forkIn(Effect.andThen(Effect.ignore(pruneAll(database)), keepPruning(database)), scope))
      return connection
    } catch (error) {
      opening = undefined
      throw error
    }
  }
  yield* Effect.addFinalizer(() => Effect.ignore(Effect.tryPromise(async () => (await opening)?.close())))

  const attempt = <A>(work: () => Promise<A>) =>
    Effect.tryPromise({ try: work, catch: unavailableIn(options) })
  // The driver holds the thread until a statement is on the disk.
  const thread = new Share()

  const database: Database = {
    placeholder: (number) => `?${number}`,
    now: "cast(round(unixepoch('subsec') * 1000) as integer)",
    millisecond: "1",
    time: (milliseconds) => milliseconds,
    durably: "1",
    // A row may hold 256 KB, which the main thread overwrites.
    prunedAtOnce: 25,
    run: <Result extends object>(statement: Statement) =>
      Effect.flatMap(
        attempt(() => (opening ??= open())),
        (connection) => thread.run(attempt(() => connection.run(statement))),
      ) as Stored<ReadonlyArray<Result>>,
  }
  return database
})
