import { randomBytes } from "node:crypto"
import { once } from "node:events"
import { createServer } from "node:http"
import type { AddressInfo } from "node:net"
import { text } from "node:stream/consumers"
import { sharedConfirmations } from "@countersign/testing"
import { Webhook } from "standardwebhooks"
import { describe, expect, it, onTestFinished } from "vitest"
import { type ConfirmationOptions, createCountersignHandler } from "../src/index.ts"
import { openapi, OPS, RESOURCE, room, useTeam } from "./team.ts"

const team = useTeam()
const notifySecret = `whsec_${randomBytes(32).toString("base64")}`
const SOON = { timeout: 15_000, interval: 20 }

async function startReceiver() {
  const taken: Array<{ body: string; headers: Record<string, string> }> = []
  const state = { status: 204, tries: 0 }
  const server = createServer((request, response) => {
    void text(request).then((body) => {
      state.tries++
      if (state.status < 300) taken.push({ body, headers: request.headers as Record<string, string> })
      return response.writeHead(state.status).end()
    })
  }).listen(0, "127.0.0.1")
  onTestFinished(() => server.close().closeAllConnections())
  await once(server, "listening")
  const events = () =>
    taken.map(
      ({ body, headers }) =>
        new Webhook(notifySecret).verify(body, headers) as { type: string; data: { id: string } },
    )
  const types = () =>
    events()
      .map(({ type }) => type)
      .toSorted()
  return {
    notify: `http://127.0.0.1:${(server.address() as AddressInfo).port}/hook`,
    state,
    taken,
    events,
    types,
  }
}

describe("notifications", () => {
  it("are signed, sent once by two replicas, and hold no target", async () => {
    const { notify, taken, events, types } = await startReceiver()
    const confirmations = { ...sharedConfirmations(), notify, notifySecret }
    const lost = ({ method }: { method: string }) =>
      new Response("{}", { status: method === "GET" ? 200 : 502 })
    const [{ ask, as, call }] = [await team({ confirmations }, lost), await team({ confirmations })]
    const [one, two] = [await ask("remove", room("attic")), await ask("remove", room("cellar"))]
    await as("operator").decide(one.link, "approve")
    await one.repeat()
    await call("apply_plan", { plan: two.id, stop: true })
    await expect
      .poll(types, SOON)
      .toEqual([
        "approval.approved",
        "approval.requested",
        "approval.requested",
        "approval.withdrawn",
        "outcome.unknown",
      ])
    const data = {
      id: one.id,
      tool: "remove",
      caller: "caller",
      url: one.link,
      approver: "operator@example.com (operator)",
    }
    for (const type of ["approval.approved", "outcome.unknown"])
      expect(events().find((event) => event.type === type)).toMatchObject({ data })
    expect(JSON.stringify(taken)).not.toMatch(/attic|cellar/)
  })

  it("reach a receiver that was down, after a restart, and tell of an expiry", async () => {
    const { notify, state, types } = await startReceiver()
    state.status = 503
    const confirmations = { ...sharedConfirmations(), notify, notifySecret, approvalTimeoutMs: 1000 }
    const first = await team({ confirmations })
    expect((await first.ask()).asked).toMatchObject({ approval: "pending" })
    await expect.poll(() => state.tries, SOON).toBeGreaterThan(0)
    await first.close()
    state.status = 200
    await team({ confirmations })
    await expect.poll(types, SOON).toEqual(["approval.expired", "approval.requested"])
  })

  it("tell what becomes of an approved call that is not run, under a plan's own id", async () => {
    const { notify, events } = await startReceiver()
    const confirmations = { notify, notifySecret, approvalTimeoutMs: 4000 }
    const { ask, as, call } = await team({ confirmations, callTimeoutMs: 9000 })
    const { plan } = await call("run_script", { code: 'await api.remove({ path: { id: "3" } })' })
    const operator = as("operator")
    await operator.visit(`${RESOURCE}/approvals`)
    const [run, withdrawn] = [await ask(), await ask("remove", room("2"))]
    const left = await ask("apply_plan", { plan: (plan as { id: string }).id })
    for (const { link } of [run, withdrawn, left]) await operator.decide(link, "approve")
    await run.repeat()
    await call("apply_plan", { plan: withdrawn.id, stop: true })
    const endings = () =>
      events().flatMap(({ type, data }) => (/withdrawn|expired/.test(type) ? `${type} ${data.id}` : []))
    await expect
      .poll(endings, SOON)
      .toEqual([`approval.withdrawn ${withdrawn.id}`, `approval.expired ${(plan as { id: string }).id}`])
  })

  it("come in Slack's form, in which a name stays text", async () => {
    const { notify, taken } = await startReceiver()
    const rules = [{ ...OPS, approvers: { groups: "<!channel>" } }]
    const { link } = await (await team({ rules, confirmations: { notify, notifyFormat: "slack" } })).ask()
    await expect.poll(() => taken, SOON).toHaveLength(1)
    expect(JSON.parse(taken[0]?.body ?? "").text).toMatch(
      new RegExp(
        `^caller's call of remove waits for someone with groups &lt;!channel&gt;, until .* <${link}\\|`,
      ),
    )
  })

  it.each<[ConfirmationOptions, string]>([
    [{ notify: "http://127.0.0.1:19001" }, "COUNTERSIGN_NOTIFY_SECRET"],
    [{ notify: "http://127.0.0.1:19001", notifySecret: "whsec_c2hvcnQ=" }, "24 bytes"],
    [{ notify: "hook", notifySecret }, "https URL"],
    [{ notifyFormat: "slack" }, "needs --notify"],
  ])("refuse to start with wrong settings (%#)", (confirmations, cause) => {
    expect(() =>
      createCountersignHandler({ openapi, baseUrl: "https://api.example", confirmations }),
    ).toThrow(cause)
  })
})
