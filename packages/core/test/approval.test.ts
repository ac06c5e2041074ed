import { Effect } from "effect"
import fc from "fast-check"
import { expect, test } from "vitest"
import {
  cipherOf,
  exactNumber,
  type Json,
  layerMemoryLedger,
  Ledger,
  makeDesk,
  type Preview,
  Sealer,
  sheetOf,
} from "../src/index.ts"
import { alice, keyOf, requestOf } from "./support/harness.ts"

const previewOf = (parts: Partial<Preview>): Preview => ({
  tool: "change",
  action: "Change",
  requests: [],
  warnings: [],
  ...parts,
})

test("a cipher text opens under any key of the ring, for its own context, unaltered", () => {
  const text = cipherOf([keyOf(1)]).encrypt("Guest 12", "one")
  const rotated = cipherOf([keyOf(2), keyOf(1)])
  expect(rotated.decrypt(text, "one")).toBe("Guest 12")
  const altered = (text.startsWith("A") ? "B" : "A") + text.slice(1)
  expect([
    rotated.decrypt(text, "two"),
    rotated.decrypt(altered, "one"),
    rotated.decrypt("", "one"),
    cipherOf([keyOf(2)]).decrypt(text, "one"),
  ]).toEqual([undefined, undefined, undefined, undefined])
})

test("the store can neither read a call nor move an approval to another", () =>
  Effect.gen(function* () {
    const [desk, { approvals: store, now }] = [yield* makeDesk, yield* Ledger]
    for (const id of ["one", "two"]) {
      yield* desk.request({
        challenge: { id, level: "approval", expiresAt: (yield* now) + 60_000 },
        subject: { binding: "binding", tool: "change", digest: "digest" },
        intent: "intent",
        caller: alice,
        preview: previewOf({ input: "Guest 12" }),
      })
    }
    expect(Buffer.from((yield* store.content("one")) ?? "Guest 12", "base64url").includes("Guest 12")).toBe(
      false,
    )
    const standing = yield* desk.read("one")
    if (standing.kind === "pending")
      yield* desk.decide(standing.filed, { kind: "approved", by: "Approver 1" })
    yield* store.decide("two", (yield* store.status("one"))?.decision ?? "")
    expect([yield* desk.decision("one", 0), yield* desk.decision("two", 0)]).toEqual([
      { kind: "approved", by: "Approver 1" },
      { kind: "expired" },
    ])
  }).pipe(Effect.provide([layerMemoryLedger(), Sealer.layerRandom]), Effect.runPromise))

test("a sheet prints any value as the same JSON, with nothing invisible", () => {
  const values = fc.jsonValue({ stringUnit: "binary", maxDepth: 12 })
  fc.assert(
    fc.property(values, (input) => {
      const text = sheetOf(previewOf({ input: input as Json })).blocks[0]?.text ?? ""
      expect(JSON.stringify(JSON.parse(text))).toBe(JSON.stringify(input))
      expect(text.replaceAll("\n", "")).not.toMatch(/\p{C}/u)
    }),
    { seed: 1 },
  )
  expect(sheetOf(previewOf({ input: { id: exactNumber("9007199254740993") } })).blocks).toEqual([
    { heading: "Input", text: '{\n  "id": 9007199254740993\n}' },
  ])
})

test("a sheet is bounded, and warns when it cannot show all that will be sent", () => {
  const huge = "x".repeat(1_000_000)
  const sheet = sheetOf(
    previewOf({
      action: huge,
      current: huge,
      changes: Array.from({ length: 100 }, () => ({ field: huge, after: huge })),
      requests: [requestOf({ body: { bytes: new Uint8Array(), shown: huge, isJson: true } })],
    }),
  )
  expect(JSON.stringify(sheet).length).toBeLessThan(150_000)
  expect(sheet.changesLeftOut).toBe(100 - (sheet.changes?.length ?? 0))
  expect(sheet.warnings).toEqual([expect.stringContaining("WILL BE SENT")])
})
