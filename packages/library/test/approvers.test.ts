import { problemWithRule } from "@countersign/core"
import { sharedConfirmations } from "@countersign/testing"
import { describe, expect, it, onTestFinished, vi } from "vitest"
import { createCountersignHandler, createCountersignServers } from "../src/index.ts"
import { openapi, OPS, room, useTeam } from "./team.ts"

const team = useTeam()
const LEAD = { match: "remove", when: 'args.path.id == "9"', approvers: { email: "lead@example.com" } }

describe("approvers", () => {
  it("only one of them, in the tenant and not the caller, lets the call run", async () => {
    const { ask, as, writes, audit } = await team()
    const { asked, link, repeat } = await ask()
    expect(asked).toMatchObject({
      approval: "pending",
      waiting_for: "someone with groups ops",
      instructions: expect.stringContaining("do not poll"),
    })
    for (const stranger of [as("outsider"), as("foreigner")]) {
      expect((await stranger.visit(link)).text).toMatch(/^(?!.*rooms).*for someone else/)
      expect((await stranger.decide(link, "approve")).status).toBe(403)
    }
    const caller = as("caller")
    expect((await caller.visit(link)).text).toContain("you cannot approve it")
    expect((await caller.decide(link, "approve")).status).toBe(403)
    expect([await repeat(), writes()]).toMatchObject([{ approval: "pending" }, 0])

    const operator = as("operator")
    expect((await operator.decide(link, "approve")).text).toContain("waiting for the caller")
    await Promise.all([repeat(), repeat()])
    expect(writes()).toBe(1)
    expect((await operator.visit(link)).text).toMatch(/Done.*Approved by operator@example.com/)
    expect((await as("outsider").visit(link)).status).toBe(403)
    expect(audit.at(-1)).toMatchObject({
      caller: "caller",
      target: expect.stringMatching(/^remove/i),
      request: "DELETE /rooms/1",
      rule: "rule 1",
      approver: "operator@example.com (operator)",
    })
  })

  it("every matching rule must be met, also in a plan, and an email only when verified", async () => {
    const { ask, as, writes } = await team({ rules: [OPS, LEAD] })
    const steps = ["1", "9"].map((id) => ({ name: "remove", arguments: room(id) }))
    const { link, repeat } = await ask("apply_plan", { steps })
    expect((await as("operator").decide(link, "approve")).text).toContain("You have approved")
    expect((await as("unverified").decide(link, "approve")).status).toBe(403)
    expect([await repeat(), writes()]).toMatchObject([
      { waiting_for: "someone with email lead@example.com" },
      0,
    ])
    await as("lead").decide(link, "approve")
    expect([await repeat(), writes()]).toMatchObject([{ counts: { succeeded: 2 } }, 2])
  })

  it("no later rule or level stands in for them, and they confirm a create too", async () => {
    const rules = [
      { ...OPS, match: "add" },
      { match: "*", confirm: "token" as const },
    ]
    const { call, writes } = await team({ rules, confirmations: { level: "token" } })
    expect([await call("add"), writes()]).toMatchObject([{ waiting_for: "someone with groups ops" }, 0])
  })

  it("claims that are over 15 minutes old decide nothing, and are asked for again", async () => {
    const { ask, as, issuer } = await team()
    const [{ link }, browser] = [await ask(), as("operator-2")]
    const { csrf } = await browser.visit(link)
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 16 * 60_000 })
    onTestFinished(() => void vi.useRealTimers())
    expect((await browser.visit(link, { csrf, decision: "approve" })).text).toContain("not taken")
    issuer.claims.set("operator-2", {})
    expect((await browser.visit(link)).text).toContain("for someone else")
    issuer.claims.set("operator-2", { groups: "ops" })
  })

  it("the caller's own yes does not hold once a rule has come, nor does a stored plan lose its approvers", async () => {
    const confirmations = { ...sharedConfirmations(), level: "approval" as const }
    const [lax, strict] = [
      await team({ confirmations, rules: [] }),
      await team({ confirmations, callTimeoutMs: 9000 }),
    ]
    const { link, asked } = await lax.ask()
    await lax.as("caller").decide(link, "approve")
    const again = await strict.call("remove", { ...room("1"), confirmation_token: asked.confirmation_token })
    expect([again, strict.writes()]).toMatchObject([{ waiting_for: "someone with groups ops" }, 0])

    const { plan } = await strict.call("run_script", { code: 'await api.remove({ path: { id: "2" } })' })
    const applied = await lax.call("apply_plan", { plan: (plan as { id: string }).id })
    expect(applied).toMatchObject({ waiting_for: "someone with groups ops" })
  })

  it("the log names a claim that a refused visitor lacks altogether", async () => {
    const notices: Array<string> = []
    const observers = [{ onNotice: (message: string) => notices.push(message) }]
    const { ask, as } = await team({ observers, rules: [{ ...OPS, approvers: { group: "ops" } }] })
    expect((await as("operator").visit((await ask()).link)).status).toBe(403)
    expect(notices).toContainEqual(expect.stringContaining("has no claim group."))
  })

  it("a server that cannot identify people does not start, nor one whose rule names nobody", async () => {
    const options = { openapi, baseUrl: "https://api.example", rules: [OPS] }
    expect(() => createCountersignHandler(options)).toThrow(
      /rule 1: approvers needs a server that can identify/,
    )
    expect(() =>
      createCountersignServers({ ...options, confirmations: { openBrowser: () => true } }),
    ).toThrow(/identify people/)
    for (const approvers of [{}, { groups: [] }])
      expect(problemWithRule({ match: "*", approvers })).toContain("needs a claim")
  })
})

describe("a call that waits", () => {
  it("is found and run once from a new conversation, by its own caller and client", async () => {
    const { ask, as, conversation, writes } = await team()
    const { link, id } = await ask()
    const later = await conversation()
    expect(await later("apply_plan", { plan: id })).toMatchObject({ approval: "pending", approval_url: link })
    await as("operator").decide(link, "approve")
    expect(await later("confirmation_status")).toMatchObject({ pending: [{ id, state: "approved" }] })
    for (const [token, code] of [
      ["operator/app", "not_found"],
      ["caller/other", "invalid_confirmation"],
    ])
      expect(await (await conversation(token))("apply_plan", { plan: id })).toMatchObject({ code })
    await later("apply_plan", { plan: id })
    expect(await later("apply_plan", { plan: id })).toMatchObject({ outcome: { id, state: "succeeded" } })
    expect([writes(), (await later("confirmation_status")).pending]).toEqual([1, undefined])
  })

  it.each([
    ["approvers", {}, "operator"],
    ["level ask", { rules: [], confirmations: { level: "ask" } }, "caller"],
  ] as const)("runs when it is made again without its token, once (%s)", async (_, options, approver) => {
    const { ask, as, writes } = await team(options)
    const { link } = await ask()
    await as(approver).decide(link, "approve")
    expect([(await ask()).link, writes()]).toEqual([undefined, 1])
    expect([(await ask()).asked, writes()]).toMatchObject([{ approval: "pending" }, 1])
  })

  it("can be withdrawn by its caller, before or after the approval", async () => {
    const { ask, as, call, writes } = await team()
    const [one, two, operator, caller] = [
      await ask(),
      await ask("remove", room("2")),
      as("operator"),
      as("caller"),
    ]
    const { csrf } = await operator.visit(one.link)
    expect((await operator.visit(one.link, { csrf, decision: "withdraw" })).status).toBe(403)
    expect(await call("apply_plan", { plan: one.id, stop: true })).toMatchObject({
      outcome: { state: "declined" },
    })
    expect((await operator.visit(one.link, { csrf, decision: "approve" })).text).toContain(
      "already withdrawn",
    )

    await operator.decide(two.link, "approve")
    const form = { csrf: (await caller.visit(two.link)).csrf, decision: "withdraw" }
    expect((await caller.visit(two.link, form)).text).toContain("Withdrawn")
    for (const { repeat } of [one, two])
      expect(await repeat()).toMatchObject({ outcome: { state: "declined" } })
    expect(await call("confirmation_status", { id: two.id })).toMatchObject({
      outcome: { reason: "The caller withdrew it after operator@example.com (operator) had approved it." },
    })
    expect(writes()).toBe(0)
  })

  it("tells why it was declined, however it is asked for, also when it is a plan", async () => {
    const { ask, as, call } = await team()
    const steps = [{ name: "remove", arguments: room("2") }]
    for (const { id, link, repeat } of [await ask(), await ask("apply_plan", { steps })]) {
      await as("operator").decide(link, "decline", "It is booked")
      const answers = [
        await repeat(),
        await call("apply_plan", { plan: id }),
        await call("confirmation_status", { id }),
      ]
      for (const answer of answers)
        expect(answer).toMatchObject({
          outcome: { state: "declined", reason: "It is booked" },
          message: expect.stringContaining("Do not ask again"),
        })
    }
  })

  it("is known to have expired, to its caller alone", async () => {
    const { ask, call, conversation } = await team({ confirmations: { approvalTimeoutMs: 1000 } })
    const { id } = await ask()
    await expect
      .poll(() => call("confirmation_status", { id }), { timeout: 5000 })
      .toMatchObject({ outcome: { id, state: "expired", tool: "remove" } })
    const other = await conversation("operator/app")
    expect(await other("confirmation_status", { id })).toMatchObject({ code: "not_found" })
  })
})
