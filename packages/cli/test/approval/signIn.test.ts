import { expect, test } from "vitest"
import { ACCOUNT } from "../../../testing/test/issuer.ts"
import { overHttp } from "./replicas.ts"
import { OTHER_CHANGE } from "./world.ts"

/** A person's browser, as far as redirects, cookies and a form go. */
function browserOf(account: string) {
  const cookies = new Map([["account", `account=${account}`]])
  async function visit(
    url: string,
    form?: Record<string, string>,
    origin = new URL(url).origin,
  ): Promise<string> {
    const headers = { cookie: [...cookies.values()].join("; "), origin }
    const body = form && new URLSearchParams(form)
    const response = await fetch(url, { redirect: "manual", headers, ...(body && { method: "POST", body }) })
    for (const [pair = ""] of response.headers.getSetCookie().map((cookie) => cookie.split(";")))
      cookies.set(pair.slice(0, pair.indexOf("=")), pair)
    const location = response.headers.get("location")
    return location ? visit(new URL(location, url).href) : response.text()
  }
  const approval = async (link: string) => ({
    decision: "approve",
    csrf: /name="csrf" value="([^"]+)"/.exec(await visit(link))?.[1] ?? "",
  })
  return { visit, approval }
}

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
      (await fetch(`${link}?state=${signIn.get("state")}&code=${guess}`, { headers: sent })).status,
    ).toBe(403)
  }
  expect([await repeat(), api.writes]).toMatchObject([{ approval: "pending" }, 0])
})

test.each([false, true])(
  "only the caller, in the same tenant, decides (a resource for each host: %s)",
  async (perHost) => {
    const { ask, api, issuer } = await overHttp({ replicas: 1, perHost })
    const [{ link, repeat }, other] = [await ask(), await ask(OTHER_CHANGE)]
    expect(await browserOf("guest-13").visit(link)).toContain("for someone else")
    const tenant = issuer.tenants.get(ACCOUNT) ?? ""
    issuer.tenants.set(ACCOUNT, "hotel-2")
    expect(await browserOf(ACCOUNT).visit(link)).toContain("for someone else")
    issuer.tenants.set(ACCOUNT, tenant)

    const { visit, approval } = browserOf(ACCOUNT)
    const form = await approval(link)
    expect(await visit(link, { ...form, csrf: "another" })).toContain("not taken")
    expect(await visit(link, form, "https://other.example")).toContain("not taken")
    expect(await visit(other.link, form)).toContain("not taken")
    expect(await visit(link, form)).toContain("Approved")
    expect([await repeat(), api.writes]).toMatchObject([{ guest: "Guest 12" }, 1])
  },
)

test("a 2026 client is sent to the page by URL elicitation", async () => {
  const { client, call, api } = await overHttp({
    replicas: 1,
    client: { capabilities: { elicitation: { url: {} } } },
  })
  client.setRequestHandler("elicitation/create", async ({ params }) => {
    const [link, { visit, approval }] = [params.mode === "url" ? params.url : "", browserOf(ACCOUNT)]
    await visit(link, await approval(link))
    return { action: "accept" }
  })
  expect([await call(), api.writes]).toMatchObject([{ guest: "Guest 12" }, 1])
})
