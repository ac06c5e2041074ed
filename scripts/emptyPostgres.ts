import { readFile } from "node:fs/promises"
import { join } from "node:path"
import { PGlite } from "@electric-sql/pglite"
import { inject } from "vitest"
import writeFileAtomic from "write-file-atomic"

async function made(path: string): Promise<Uint8Array<ArrayBuffer>> {
  const database = await PGlite.create()
  const bytes = new Uint8Array(await (await database.dumpDataDir("none")).arrayBuffer())
  await Promise.all([writeFileAtomic(path, Buffer.from(bytes), { fsync: false }), database.close()])
  return bytes
}

/** The files of a new embedded PostgreSQL. Making them takes seconds, so the tests of a run share them. */
export async function emptyPostgres(): Promise<Blob> {
  const path = join(inject("scratch"), "postgres.tar")
  return new Blob([await readFile(path).catch(() => made(path))])
}
