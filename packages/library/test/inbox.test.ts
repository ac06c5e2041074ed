import { describe, expect, it } from "vitest"
import { browserOn, type Shown } from "./browser.ts"
import { handlerFor, serveOne } from "./support.ts"
import { openapi, OPS, RESOURCE, room, useTeam } from "./team.ts"

const team = useTeam()
const INBOX = `${RESOURCE}/approvals?account`
const linkIn = ({ html }: Shown, text: string, base: string) =>
  new URL(new RegExp(`<a href="([^"]+)"[^>]*>${text}`).exec(html)?.[1]?.replaceAll("&amp;", "&") ?? "", base)
    .href

describe("the inbox", () => {
  it("shows each person what waits for them, what they asked for and what came of it", async () => {
    const rules = [OPS, { match: "add", approvers: { email: "lead@example.com" } }]
    const { ask, as, call } = await team({ rules })
    const steps = ["2", "3"].map((id) => ({ name: "remove", arguments: room(id) }))
    const [one, plan] = [
      await ask("remove", room("<b>")),
      await ask("apply_plan", { steps }),
      await ask("add", {}),
    ]
    const operator = as("operator")
    const waiting = await operator.visit(INBOX)
    expect(waiting.html).toContain("(2) Approvals")
    expect(waiting.html).toContain(`href="${new URL(one.link).pathname}"`)
    expect(waiting.html).not.toContain("<b></")
    expect((await as("lead").visit(INBOX)).html).toContain("(1) Approvals")
    expect((await as("caller").visit(INBOX)).text).toMatch(
      /Nothing waits for you.*someone else( .*Asked by you){3}/,
    )

    await operator.decide(plan.link, "approve")
    expect((await operator.visit(INBOX)).text).toContain("approved, not run yet")
    await plan.repeat()
    await call("apply_plan", { plan: one.id, stop: true })
    for (const person of ["operator-2", "caller"] as const)
      expect((await as(person).visit(INBOX)).text).toMatch(
        /Decided.* done .*Approved by operator@example.com.* 2 of 2 steps succeeded.* withdrawn /,
      )
    for (const stranger of ["outsider", "foreigner", "unverified"] as const)
      expect((await as(stranger).visit(INBOX)).text).toMatch(
        /Nothing waits for you\. Decided or expired Nothing in/,
      )
  })

  it("pages through the past, with each entry once", async () => {
    const { ask, as, call } = await team()
    for (let id = 0; id < 18; id++)
      await call("apply_plan", { plan: (await ask("remove", room(`${id}`))).id, stop: true })
    const { visit } = as("operator")
    const first = await visit(INBOX)
    const second = await visit(linkIn(first, "Older", INBOX))
    const links = (first.html + second.html).match(/approvals\/[\da-f]{32}/g)
    expect([links?.length, new Set(links).size, second.text.includes("Older")]).toEqual([18, 18, false])
  })

  it("opens with an API key, also where only the endpoint's own URL is served", async () => {
    const { handler, connect } = handlerFor({
      openapi,
      baseUrl: "https://api.example",
      confirmations: { level: "ask" },
    })
    const { structured } = await (await connect({ token: "key", era: "2025" })).call("remove", room("1"))
    const [link, { visit }] = [structured.approval_url as string, browserOn(handler.fetch)]
    const inbox = linkIn(await visit(link, { key: "key" }), "All approvals", link)
    expect((await visit(inbox)).html).toContain("(1) Approvals")
    const other = browserOn(handler.fetch)
    expect((await other.visit(inbox)).text).toContain("Sign in to see")
    expect((await other.visit(inbox, { key: "another" })).text).toContain("Nothing waits for you")
  })

  it("is reached from an approval's page on stdio, and only with its secret", async () => {
    const opened: Array<string> = []
    const openBrowser = (url: string) => opened.push(url) > 0
    const { call } = await serveOne({ openapi, confirmations: { level: "approval", openBrowser } })
    for (const id of ["1", "2"]) await call("remove", room(id))
    const [[link = ""], { visit, decide }] = [opened, browserOn()]
    const inbox = linkIn(await decide(link, "decline"), "All approvals", link)
    const shown = await visit(inbox)
    expect(shown.text).toMatch(/Waiting for you.* left .*Decided.* declined /)
    expect(linkIn(shown, "<bdi", link)).toBe(opened[1])
    expect((await visit(inbox.replace(/secret=./, "secret="))).text).toContain("Look for the tab")
  })
})
