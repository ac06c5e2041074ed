import { expect, test } from "vitest"
import { browserOn } from "../../../library/test/browser.ts"
import { ACCOUNT } from "../../../testing/test/issuer.ts"
import { overHttp } from "./replicas.ts"
import { OTHER_CHANGE } from "./world.ts"

const browserOf = (account: string) => browserOn(fetch, new Map([["account", account]]))

test("a model that holds the link, the token and the caller's access token cannot get the write to run", async () => {
  const { ask, api, headers, results } = await overHttp({ replicas: 1, flags: ["--timeout", "3"] })
  const { link, repeat } = await ask()
  const first = await fetch(link, { headers, redirect: "manual" })
  expect([first.status, await first.text()]).toEqual([303, ""])
  const signIn = new URL(first.headers.get("location") ?? "").searchParams
  expect(signIn.get("code_challenge_method")).toBe("S256")
  const cookie = first.headers.get("set-cookie") ?? ""
  expect(cookie).toMatch(/HttpOnly; SameSite=Lax/)

  const held = JSON.stringify([results, headers, [...signIn], cookie]).match(/[\w.-]{16,}/g) ?? []
  const sent = { ...headers, cookie: cookie.split(";")[0] ?? "", origin: new URL(link).origin }
  for (const guess of new Set(held)) {
    const body = new URLSearchParams({ decision: "approve", csrf: guess })
    expect((await fetch(link, { method: "POST", headers: sent, body })).status).toBe(403)
    expect(
      (
        await fetch(`${signIn.get("redirect_uri")}?state=${signIn.get("state")}&code=${guess}`, {
          headers: sent,
        })
      ).status,
    ).toBe(403)
  }
  expect([await repeat(), api.writes]).toMatchObject([{ approval: "pending" }, 0])
})

test.each([false, true])(
  "only the caller, in the same tenant, decides (a resource for each host: %s)",
  async (perHost) => {
    const { ask, api, issuer } = await overHttp({ replicas: 1, perHost })
    const [{ link, repeat }, other] = [await ask(), await ask(OTHER_CHANGE)]
    expect((await browserOf("guest-13").visit(link)).text).toContain("for someone else")
    const tenant = issuer.tenants.get(ACCOUNT) ?? ""
    issuer.tenants.set(ACCOUNT, "hotel-2")
    expect((await browserOf(ACCOUNT).visit(link)).text).toContain("for someone else")
    issuer.tenants.set(ACCOUNT, tenant)

    const { visit, decide, setCookies } = browserOf(ACCOUNT)
    const { csrf, text } = await visit(link)
    expect(text).toContain(`Signed in as ${ACCOUNT}`)
    const form = { decision: "approve", csrf }
    expect((await visit(link, { ...form, csrf: "another" })).text).toContain("not taken")
    expect((await visit(link, form, "https://other.example")).text).toContain("not taken")
    expect((await visit(link, form)).text).toContain("Approved")
    expect([await repeat(), api.writes]).toMatchObject([{ guest: "Guest 12" }, 1])

    const cookiesSoFar = setCookies.length
    expect((await decide(other.link, "decline")).text).toContain("Declined")
    expect(setCookies).toHaveLength(cookiesSoFar)
    expect((await browserOf(ACCOUNT).visit(link)).text).toContain("Done")
    expect((await browserOf("guest-13").visit(link)).text).toContain("for someone else")
  },
)

test("a 2026 client is sent to the page by URL elicitation", async () => {
  const { client, call, api } = await overHttp({
    replicas: 1,
    client: { capabilities: { elicitation: { url: {} } } },
  })
  client.setRequestHandler("elicitation/create", async ({ params }) => {
    await browserOf(ACCOUNT).decide(params.mode === "url" ? params.url : "", "approve")
    return { action: "accept" }
  })
  expect([await call(), api.writes]).toMatchObject([{ guest: "Guest 12" }, 1])
})

test("two tabs, and the Back button, do not break a sign-in", async () => {
  const { ask, headers } = await overHttp({ replicas: 1 })
  const { link } = await ask()
  // Each tab stops at the issuer's answer, before the browser brings it to us.
  const callbacks: Array<string> = []
  const { visit, cookies } = browserOn(
    async (request) =>
      request.url.includes("/callback?") ? (callbacks.push(request.url), new Response()) : fetch(request),
    new Map([["account", ACCOUNT]]),
  )
  await visit(link)
  await visit(link)
  const returning = browserOn(fetch, cookies)
  for (const callback of [...callbacks, ...callbacks])
    expect((await returning.visit(callback)).text).toContain("R-1042")
  expect(callbacks).toHaveLength(2)
  expect((await browserOn().visit(link, { key: headers.authorization })).status).toBe(403)
})
