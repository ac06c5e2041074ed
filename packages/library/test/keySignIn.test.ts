import { connectClient, fakeApi, sharedConfirmations } from "@countersign/testing"
import { describe, expect, it } from "vitest"
import { documentOf } from "../../openapi/test/support.ts"
import {
  apiKeyAuthenticator,
  createCountersignHandler,
  defineAuth,
  type HandlerOptions,
} from "../src/index.ts"
import { browserOn } from "./browser.ts"
import { handlerFor } from "./support.ts"

const openapi = documentOf({ "DELETE /t": { operationId: "op" }, "DELETE /u": { operationId: "other" } })
const [KEY, OTHER_KEY] = ["key-of-the-caller", "key-of-another"]
const lookup = (key: string) => ([KEY, OTHER_KEY].includes(key) ? { principal: key } : undefined)

async function asked(options: HandlerOptions = {}, client: Parameters<typeof connectClient>[1] = {}) {
  const api = fakeApi()
  const { handler, connect, audit } = handlerFor({
    openapi,
    baseUrl: api.baseUrl,
    fetch: api.fetch,
    ...options,
    confirmations: { level: "ask", ...options.confirmations },
  })
  const { call } = await connect({ token: KEY, era: "2025", ...client })
  async function ask(name = "op") {
    const { structured, text } = await call(name)
    const { approval_url: link, confirmation_token } = structured
    return {
      text,
      link: typeof link === "string" ? link : "",
      repeat: () => call(name, { confirmation_token }),
    }
  }
  return { api, handler, audit, ask, ...(await ask()), ...browserOn(handler.fetch) }
}

describe.each<[string, HandlerOptions, Parameters<typeof asked>[1]?]>([
  ["a bearer that the API checks", {}],
  ["a handler with a path", { path: "/mcp" }],
  ["a bearer that the application looks up", { auth: apiKeyAuthenticator({ lookup }) }],
  [
    "a key in another header, beside bearers",
    {
      auth: defineAuth({
        authenticators: {
          bearer: apiKeyAuthenticator({ lookup: () => undefined }),
          header: apiKeyAuthenticator({ header: "X-Api-Key", lookup }),
        },
      }),
    },
    { token: undefined, headers: { "x-api-key": KEY } },
  ],
  [
    "a function that reads the bearer and the path",
    {
      path: "/hotel-1/mcp",
      authenticate: ({ url, headers }) => ({ binding: `${url} ${headers.get("authorization")}` }),
    },
    { url: "http://localhost/hotel-1/mcp" },
  ],
])("with %s", (_, options, client) => {
  it("only the caller's key opens the page, and the call then runs once", async () => {
    const { link, repeat, visit, decide, api, setCookies, audit } = await asked(options, client)
    expect((await visit(link)).text).toContain("Sign in to see this call")
    for (const key of [OTHER_KEY, "made-up", "", "line\nbreak", "ключ"]) {
      const refused = await visit(link, { key })
      expect(refused).toMatchObject({ status: 403, text: expect.stringContaining("not the key") })
      expect(refused.text).not.toContain("DELETE")
    }
    expect(setCookies).toEqual([])
    const page = await visit(link, { key: ` ${KEY} ` })
    expect(page.text).toMatch(/Signed in as .*DELETE \S+\/t/)
    expect((await decide(link, "approve")).text).toContain("waiting for your assistant")
    await Promise.all([repeat(), repeat()])
    expect(api.requests.map(({ method }) => method)).toEqual(["DELETE"])
    expect((await visit(link)).text).toContain("ran once, and succeeded")
    expect(JSON.stringify([page, setCookies, audit, link])).not.toContain(KEY)
  })
})

it("keeps a sign-in for later approvals, until the person signs out", async () => {
  const { link, ask, visit, cookies, handler } = await asked()
  const { csrf } = await visit(link, { key: KEY })
  const later = await ask("other")
  expect((await visit(later.link)).text).toContain("Approve")
  const copy = browserOn(handler.fetch, new Map(cookies))
  expect((await visit(link, { sign_out: "", csrf: "another" })).status).toBe(403)
  expect((await visit(link, { sign_out: "", csrf })).text).toContain("signed out")
  expect((await copy.visit(later.link)).text).toContain("Sign in to see this call")
  expect((await copy.visit(later.link, { decision: "approve", csrf })).status).toBe(403)
})

it("shows another caller nothing, before or after the decision", async () => {
  const { link, repeat, visit, decide, handler } = await asked()
  const theirs = (await (await connectClient(handler, { token: OTHER_KEY })).call("op")).structured
  const stranger = browserOn(handler.fetch)
  const { csrf } = await stranger.visit(theirs.approval_url as string, { key: OTHER_KEY })
  const seesNothing = async () => expect((await stranger.visit(link)).text).toContain("made with another key")
  await seesNothing()
  expect((await stranger.visit(link, { decision: "approve", csrf })).status).toBe(403)
  await visit(link, { key: KEY })
  await decide(link, "approve")
  await seesNothing()
  await repeat()
  await seesNothing()
  expect((await stranger.visit(link, { key: KEY })).text).toContain("Done")
})

it("takes no form from another site, and only ten tries at a key", async () => {
  const { link, visit } = await asked()
  expect((await visit(link, { key: KEY }, "https://other.example")).status).toBe(403)
  for (let tries = 0; tries < 10; tries++)
    expect((await visit(link, { key: `guess${tries}` })).status).toBe(403)
  expect((await visit(link, { key: KEY })).status).toBe(429)
})

it("knows on one replica a sign-in made on another", async () => {
  const confirmations = sharedConfirmations()
  const [first, second] = [await asked({ confirmations }), await asked({ confirmations })]
  await first.visit(first.link, { key: KEY })
  await browserOn(second.handler.fetch, first.cookies).decide(first.link, "approve")
  await first.repeat()
  expect(first.api.requests).toHaveLength(1)
})

it.each<[HandlerOptions, Record<string, string>, string]>([
  [{}, { "x-forwarded-proto": "https", "x-forwarded-host": "mcp.example" }, "https://mcp.example/mcp"],
  [{}, { forwarded: 'for=1.2.3.4;host="mcp.example:8443";proto=https' }, "https://mcp.example:8443/mcp"],
  [{ publicUrl: "https://shop.example/ai" }, {}, "https://shop.example/ai"],
])("works behind a TLS proxy, with %j and %j", async (options, headers, endpoint) => {
  const { link, handler, repeat, api } = await asked({ path: "/mcp", ...options }, { headers })
  expect(link).toMatch(new RegExp(`^${endpoint}/approvals/\\w+$`))
  const { visit, decide, setCookies } = browserOn((request) => {
    const inner = new Request(request.url.replace(endpoint, "http://localhost/mcp"), request)
    for (const [name, value] of Object.entries(headers)) inner.headers.set(name, value)
    return handler.fetch(inner)
  })
  await visit(link, { key: KEY })
  expect(setCookies[0]).toContain(`Path=${new URL(endpoint).pathname}/approvals; HttpOnly; Secure`)
  await decide(link, "approve")
  await repeat()
  expect(api.requests).toHaveLength(1)
})

it("puts the page at the endpoint's own URL when the application chooses the path", async () => {
  const { link } = await asked({}, { url: "http://localhost/any/where" })
  expect(link).toMatch(/^http:\/\/localhost\/any\/where\?approval=\w+$/)
})

const person = { issuer: "https://id.example", subject: "guest-12" }
const protectedResource = { resource: "http://localhost/mcp", issuers: ["https://first.example"] }
const approvalClient = { id: "page" }

it.each<[string, HandlerOptions, string | undefined]>([
  ["have authenticate answer a person", { authenticate: () => ({ binding: "b" }) }, undefined],
  ["COUNTERSIGN_APPROVAL_CLIENT_ID", { authenticate: () => ({ binding: "b", person }) }, KEY],
  [
    "first issuer, https://first.example",
    { authenticate: () => ({ binding: "b", person }), protectedResource, confirmations: { approvalClient } },
    KEY,
  ],
  [
    "for level ask only",
    {
      authenticate: () => ({ binding: "b" }),
      protectedResource,
      confirmations: { approvalClient, level: "approval" },
    },
    KEY,
  ],
])("where nobody can be reached, says: %s", async (remedy, options, token) => {
  const { text, link } = await asked(options, { token })
  expect([link, text]).toEqual(["", expect.stringContaining(remedy)])
})

it.each(["mcp.example/mcp", "https://mcp.example/mcp?key=1"])("refuses the public URL %s", (publicUrl) => {
  expect(() => createCountersignHandler({ openapi, publicUrl })).toThrow("must be the endpoint's")
})
