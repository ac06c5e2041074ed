import { Effect } from "effect"
import { expect, test } from "vitest"
import { cipherOf, Desk, NO_VENUE } from "../src/index.ts"
import { keyOf, serverOf } from "./support/harness.ts"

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
