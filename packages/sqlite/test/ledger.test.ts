import { existsSync, mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { Ledger } from "@countersign/core"
import { makeSqlStore } from "@countersign/sql"
import { Effect, ManagedRuntime } from "effect"
import Libsql from "libsql"
import { afterAll, expect, test } from "vitest"
import { approvalStoreContract } from "../../core/test/support/approvalStoreContract.ts"
import { shiftedTimeline } from "../../core/test/support/harness.ts"
import { claimOf, ledgerContract } from "../../core/test/support/ledgerContract.ts"
import { checkModel } from "../../core/test/support/model.ts"
import { makeDatabase } from "../src/database.ts"
import { databaseFile } from "../src/files.ts"
import { layerLocalLedger } from "../src/index.ts"

const root = mkdtempSync(join(tmpdir(), "countersign-"))
const runtimes: Array<{ dispose(): Promise<void> }> = []
afterAll(async () => {
  for (const runtime of runtimes) await runtime.dispose()
  rmSync(root, { recursive: true })
})

function ledgerIn(name: string): Ledger["Service"] {
  const runtime = ManagedRuntime.make(layerLocalLedger({ folder: join(root, name) }))
  runtimes.push(runtime)
  return runtime.runSync(Ledger)
}

const keyOf = ({ sharing }: Ledger["Service"]) =>
  Effect.runPromise(sharing.kind === "machine" ? sharing.key : Effect.die("no key"))

const shared = ledgerIn("contract")
ledgerContract(() => shared)
approvalStoreContract(() => shared.approvals)

test("no random history breaks the promise", () =>
  Effect.gen(function* () {
    const store = makeSqlStore(yield* makeDatabase({ folder: join(root, "model") }))
    expect(yield* Effect.promise(() => checkModel(shiftedTimeline(store), 8))).toBeGreaterThan(8)
  }).pipe(Effect.scoped, Effect.runPromise))

test("leaves no part of a long record that was replaced or removed", async () => {
  const { records } = ledgerIn("parts")
  const keep = (id: string, length: number) => records.putFor({ id, content: "x".repeat(length) }, 60_000)
  await Effect.runPromise(
    Effect.all([
      keep("replaced", 600_000),
      keep("replaced", 1),
      keep("removed", 600_000),
      records.remove("removed"),
    ]),
  )
  const database = new Libsql(databaseFile(join(root, "parts")))
  expect(database.prepare("select id from countersign_records").all()).toEqual([{ id: "replaced" }])
  database.close()
})

test("prunes all that has expired as it opens, however many batches that takes", async () => {
  await Effect.runPromise(ledgerIn("stale").now)
  const database = new Libsql(databaseFile(join(root, "stale")), { timeout: 5000 })
  database.exec(`with recursive numbers(n) as (select 1 union all select n + 1 from numbers where n < 200)
    insert into countersign_records select n, null, iif(n = 200, 9e15, 0), '' from numbers`)
  await Effect.runPromise(ledgerIn("stale").now)
  const left = () => database.prepare("select id from countersign_records").all()
  await expect.poll(left, { timeout: 10_000 }).toEqual([{ id: "200" }])
  database.close()
})

test("makes nothing until it is used, and then files that only the owner can read, which others share", async () => {
  const [first, second, folder] = [ledgerIn("lazy"), ledgerIn("lazy"), join(root, "lazy")]
  expect(existsSync(folder)).toBe(false)
  const claim = claimOf()
  const results = await Promise.all([first, second].map((ledger) => Effect.runPromise(ledger.claim(claim))))
  expect(results.map(({ kind }) => kind).toSorted()).toEqual(["used", "won"])
  expect(await keyOf(first)).toEqual(await keyOf(second))
  const paths = [folder, ...readdirSync(folder).map((name) => join(folder, name))]
  expect(paths.map((path) => statSync(path).mode & 0o077)).toEqual([0, 0, 0, 0, 0])
})

test("commits a claim that had to wait for another process's lock", async () => {
  const [ledger, claim] = [ledgerIn("busy"), claimOf()]
  await Effect.runPromise(ledger.now)
  const other = new Libsql(join(root, "busy", "ledger.db"), { timeout: 0 })
  other.exec("begin immediate")
  const claiming = Effect.runPromise(ledger.claim(claim))
  await new Promise((resolve) => setTimeout(resolve, 30))
  other.exec("commit")
  expect((await claiming).kind).toBe("won")
  expect(other.prepare("select id from countersign_confirmations").all([])).toEqual([{ id: claim.id }])
  other.exec("begin immediate; commit")
})

test("says why it cannot be used, and works once that is mended", async () => {
  writeFileSync(join(root, "blocked"), "")
  const ledger = ledgerIn("blocked")
  expect((await Effect.runPromise(Effect.flip(ledger.now))).message).toMatch(
    /blocked cannot be used.*can write to/,
  )
  rmSync(join(root, "blocked"))
  expect(await Effect.runPromise(ledger.now)).toBeGreaterThan(Date.now() - 60_000)

  new Libsql(join(root, "blocked", "ledger.db")).exec("pragma user_version = 999")
  expect((await Effect.runPromise(Effect.flip(ledgerIn("blocked").now))).message).toContain("format 999")
})
