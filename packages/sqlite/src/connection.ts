import { setTimeout as pause } from "node:timers/promises"
import { isObject } from "@countersign/core"
import type { Statement } from "@countersign/sql"
import Libsql from "libsql"
import { databaseFile } from "./files.ts"
import { MIGRATIONS } from "./migrations.ts"

const PATIENCE_MS = 5000

export interface Connection {
  run(statement: Statement): Promise<ReadonlyArray<unknown>>
  close(): void
}

/** The driver's own wait for another process's lock would stop the event loop, so we wait between tries. */
async function whenFree<A>(attempt: () => A): Promise<A> {
  for (const limit = performance.now() + PATIENCE_MS; ; await pause(1 + Math.random() * 4)) {
    try {
      return attempt()
    } catch (error) {
      const isBusy = isObject(error) && typeof error.code === "string" && error.code.startsWith("SQLITE_BUSY")
      if (!isBusy || performance.now() > limit) throw error
    }
  }
}

/**
 * The driver leaves a prepared statement open when it meets a lock, and while one is open nothing after it commits.
 * So the lock is taken first, through `exec`, which leaves nothing open.
 */
function withLock<A>(database: Libsql.Database, kind: "read" | "write", work: () => A): A {
  // Asked about a transaction once it is closed, the driver aborts the process.
  if (!database.open) throw new Error("it has been closed")
  try {
    database.exec(kind === "write" ? "begin immediate" : "begin; pragma schema_version")
    const result = work()
    database.exec("commit")
    return result
  } finally {
    if (database.inTransaction) database.exec("rollback")
  }
}

function migrate(database: Libsql.Database): void {
  const formatNow = () =>
    (database.prepare("pragma user_version").all([]) as [{ user_version: number }])[0].user_version
  if (withLock(database, "read", formatNow) === MIGRATIONS.length) return
  withLock(database, "write", () => {
    const format = formatNow()
    if (format > MIGRATIONS.length)
      throw new Error(
        `it has format ${format}, and this version of Countersign knows formats up to ${MIGRATIONS.length}. Upgrade Countersign`,
      )
    database.exec(`${MIGRATIONS.slice(format).join("\n")}\npragma user_version = ${MIGRATIONS.length}`)
  })
}

export async function connect(folder: string): Promise<Connection> {
  const database = new Libsql(databaseFile(folder), { timeout: 0 })
  try {
    await whenFree(() => {
      // A claim must be on the disk before its request leaves, and what has expired must not linger in free pages.
      database.exec("pragma journal_mode = wal; pragma synchronous = full; pragma secure_delete = on")
      migrate(database)
    })
  } catch (error) {
    database.close()
    throw error
  }
  const prepared = new Map<string, Libsql.Statement>()

  function run({ text, values }: Statement): ReadonlyArray<unknown> {
    const statement = prepared.get(text) ?? database.prepare(text)
    // One that has failed is not used again.
    prepared.delete(text)
    const rows = statement.all(values)
    prepared.set(text, statement)
    return rows
  }

  const kindOf = ({ text }: Statement) => (/^\s*select\b/.test(text) ? "read" : "write")
  return {
    run: (statement) => whenFree(() => withLock(database, kindOf(statement), () => run(statement))),
    close: () => void database.close(),
  }
}
