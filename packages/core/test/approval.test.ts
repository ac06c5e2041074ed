import { Effect } from "effect"
import { expect, test } from "vitest"
import { atOnce, cipherOf, Desk, NO_VENUE } from "../src/index.ts"
import { keyOf, serverOf } from "./support/harness.ts"

test("a cipher text opens under any key of the ring, for its own context, unaltered", () => {
  const text = atOnce(cipherOf([keyOf(1)]).encrypt("Guest 12", "one"))
  const rotated = cipherOf([keyOf(2), keyOf(1)])
  expect(atOnce(rotated.decrypt(text, "one"))).toBe("Guest 12")
  const altered = (text.startsWith("A") ? "B" : "A") + text.slice(1)
  const attempts = [
    rotated.decrypt(text, "two"),
    rotated.decrypt(altered, "one"),
    rotated.decrypt("", "one"),
    cipherOf([keyOf(2)]).decrypt(text, "one"),
  ]
  expect(attempts.map(atOnce)).toEqual([undefined, undefined, undefined, undefined])
})

test("a value that is encrypted in many pieces opens whole", () => {
  const value = { text: "é😀".repeat(50_000), rows: Array.from({ length: 20_000 }, (_, id) => ({ id })) }
  const cipher = cipherOf([keyOf(1)])
  expect(atOnce(cipher.decrypt(atOnce(cipher.encrypt(value, "one")), "one"))).toEqual(value)
})

test("the store can neither read a call nor move an approval to another", async () => {
  const server = serverOf({
    settings: { confirm: "ask" },
    venue: { ...NO_VENUE, lifetimeMs: 60_000, takes: () => true },
  })
  for (const room of [1, 2]) await server.call({ room })
  const store = server.ledger.approvals
  await Effect.gen(function* () {
    const desk = yield* Desk
    const [one, two] = yield* desk.pending()
    if (!one || !two) throw new Error("Nothing was filed.")
    expect(Buffer.from((yield* store.content(one.id)) ?? "/rooms", "base64url").includes("/rooms")).toBe(
      false,
    )
    yield* desk.decide(one, { kind: "approved", by: "Approver 1" })
    yield* store.decide(two.id, (yield* store.status(one.id))?.decision ?? "")
    expect([yield* desk.decision(one.id, 0), yield* desk.decision(two.id, 0)]).toMatchObject([
      { kind: "approved", by: "Approver 1" },
      { kind: "expired" },
    ])
  }).pipe(server.runtime.runPromise)
})
