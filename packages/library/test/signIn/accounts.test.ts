// What becomes of people's own tokens once we keep them.
import { randomBytes } from "node:crypto"
import { setTimeout as pause } from "node:timers/promises"
import { connectClient, fakeApi } from "@countersign/testing"
import { describe, expect, it, onTestFinished } from "vitest"
import { startIssuer } from "../../../testing/test/issuer.ts"
import { createCountersignHandler, type HandlerOptions, type JsonObject } from "../../src/index.ts"
import { ACCOUNTS, apiOf, deployment, later, openapi, RESOURCE } from "./deployment.ts"
import { plainProvider } from "./plainProvider.ts"

const ROOM = { path: { id: "7" } }
const [OPEN, SHUT] = [
  [200, 200],
  [401, 401],
]
/** Lets a dead link be dropped, and every replica read the ledger again. */
const aMoment = () => pause(1600)

describe("the provider's token", () => {
  it("is refreshed once for 50 calls on two replicas", async () => {
    const { signIn, provider } = await deployment()
    provider.lifetime = 60
    const { call } = await signIn("first")
    for (const round of [1, 2]) {
      later(61)
      const answers = await Promise.all(Array.from({ length: 50 }, () => call("me")))
      expect([new Set(answers.map(({ person }) => person)), provider.refreshes]).toEqual([
        new Set(["first"]),
        round,
      ])
    }
  })

  it("survives a restart and two rotations of the seal keys, with ours and the client's registration", async () => {
    const { signIn, restart, firstKey, provider } = await deployment()
    provider.lifetime = 60
    const { call, refresh } = await signIn("first")
    const [second, third] = [randomBytes(32), randomBytes(32)]
    for (const keys of [[second, firstKey], [second], [third, second], [third]]) await restart(keys)
    later(61)
    expect([await call("me"), await refresh()]).toMatchObject([{ person: "first" }, { status: 200 }])
  })

  it("is kept through an outage, in which an approval is not used up", async () => {
    const { signIn, provider, api } = await deployment()
    provider.lifetime = 60
    const { call } = await signIn("first")
    const confirmed = { ...ROOM, confirmation_token: (await call("remove", ROOM)).confirmation_token }
    provider.isDown = true
    later(45)
    expect(await call("me")).toEqual({ person: "first" })
    later(20)
    expect(await call("remove", confirmed)).toMatchObject({ code: "no_credential" })
    provider.isDown = false
    later(6)
    expect(await call("remove", confirmed)).toMatchObject({ _response: { outcome: { state: "succeeded" } } })
    expect(api.requests.filter(({ method }) => method === "DELETE")).toHaveLength(1)
  })

  it("is still used while a provider hangs", async () => {
    const { signIn, provider } = await deployment()
    provider.lifetime = 600
    const { call } = await signIn("first")
    let answer = () => {}
    provider.delay = new Promise((resolve) => (answer = resolve))
    later(580)
    expect(await call("me")).toEqual({ person: "first" })
    answer()
  })

  it("is dropped when its grant is dead, and each assistant must then sign in again", async () => {
    const { signIn, provider, notices } = await deployment()
    provider.lifetime = 60
    const [one, other] = [await signIn("first"), await signIn("first")]
    provider.revokeAll()
    later(61)
    expect([await one.statuses(), await one.refresh()]).toMatchObject([SHUT, { error: "invalid_grant" }])
    expect(notices).toContainEqual(expect.stringContaining("since the provider has ended it"))
    const again = await signIn("first")
    expect([await again.call("me"), await other.statuses()]).toEqual([{ person: "first" }, SHUT])
  })

  it.each([3600, undefined])(
    "is doubted after a 401, whose write is not sent again (lifetime %s)",
    async (lifetime) => {
      const { signIn, provider, api } = await deployment()
      provider.lifetime = lifetime
      const { call, statuses } = await signIn("first")
      provider.revokeAll()
      expect((await call("add")).error).toContain("may have ended")
      await aMoment()
      expect([await statuses(), api.requests.length]).toEqual([SHUT, 1])
    },
  )

  it("is refreshed at most once for an API that answers 401 to a good token", async () => {
    const refusing = fakeApi(() => new Response(null, { status: 401 }))
    const { signIn, provider } = await deployment(() => ({ fetch: refusing.fetch }))
    const { call, statuses } = await signIn("first")
    for (let round = 0; round < 6; round++) await call("me")
    expect([await statuses(), provider.refreshes]).toEqual([OPEN, 1])
  })
})

describe("a person", () => {
  it("approves on the page with the same sign-in, and nobody else can use their approval or history", async () => {
    const { signIn, api } = await deployment(() => ({ confirmations: { level: "approval" } }))
    const [first, second] = [await signIn("first"), await signIn("second")]
    const { approval_url, confirmation_token } = await first.call("remove", ROOM)
    const link = approval_url as string
    expect(await second.browser.decide(link, "approve")).toMatchObject({ status: 403 })
    const cookies = first.browser.setCookies.length
    await first.browser.decide(link, "approve")
    expect(first.browser.setCookies).toHaveLength(cookies)
    expect(await second.call("remove", { ...ROOM, confirmation_token })).toMatchObject({
      code: "invalid_confirmation",
    })
    expect(await first.call("remove", { ...ROOM, confirmation_token })).toMatchObject({ person: "first" })
    expect(api.requests.filter(({ method }) => method === "DELETE")).toHaveLength(1)
    const histories = [await first.call("confirmation_status"), await second.call("confirmation_status")]
    expect(histories.map((history) => JSON.stringify(history).includes("/rooms/7"))).toEqual([true, false])
  })

  it("can be an approver by a claim of the provider's, with no assistant of their own", async () => {
    const { signIn, browserOf } = await deployment(() => ({
      rules: [{ match: "remove", approvers: { team: "ops" } }],
    }))
    const { call } = await signIn("second")
    const { approval_url, confirmation_token } = await call("remove", ROOM)
    const approver = browserOf("first")
    await approver.decide(approval_url as string, "approve")
    expect(await call("remove", { ...ROOM, confirmation_token })).toMatchObject({ person: "second" })
    expect((await approver.visit(ACCOUNTS)).html).not.toContain("Disconnect")
  })

  it("disconnects one assistant, and then everything", async () => {
    const { signIn } = await deployment()
    const [older, newer, stranger] = [await signIn("first"), await signIn("first"), await signIn("second")]
    const { html, csrf } = await newer.browser.visit(ACCOUNTS)
    const [, ofOlder = "", account = ""] = [...html.matchAll(/name="disconnect" value="([^"]+)"/g)].map(
      ([, id]) => id,
    )
    await stranger.browser.visit(ACCOUNTS, {
      disconnect: account,
      csrf: (await stranger.browser.visit(ACCOUNTS)).csrf,
    })
    expect(await newer.browser.visit(ACCOUNTS, { disconnect: account, csrf: "guess" })).toMatchObject({
      status: 403,
    })
    await newer.browser.visit(ACCOUNTS, { disconnect: ofOlder, csrf })
    later(2)
    expect([await older.statuses(), await newer.statuses()]).toEqual([SHUT, OPEN])
    expect((await newer.browser.visit(ACCOUNTS, { disconnect: account, csrf })).text).toContain(
      "You are disconnected",
    )
    later(2)
    expect([await newer.statuses(), await stranger.statuses()]).toEqual([SHUT, OPEN])
  })

  it("is let in only while the operator allows them, and only with an id", async () => {
    const { signIn, attempt, consent, browserOf, restart, provider } = await deployment(({ options }) => ({
      signIn: { ...options, allow: { team: "ops" } },
    }))
    const { statuses } = await signIn("first")
    for (const [account, said] of [
      ["second", "not open to second"],
      ["nameless", "did not confirm who you are"],
    ] as const) {
      const { shown, code } = await consent(browserOf(account), (await attempt()).url)
      expect([shown.text, code]).toEqual([expect.stringContaining(said), undefined])
    }
    await restart(undefined, { signIn: { ...provider.options, allow: { team: "sales" } } })
    expect(await statuses()).toEqual(SHUT)
  })

  it.each([3600, undefined])(
    "is let in no longer once the provider drops their claim (lifetime %s)",
    async (lifetime) => {
      const { signIn, provider, browserOf, statusOf } = await deployment(({ options }) => ({
        signIn: { ...options, allow: { team: "ops" } },
      }))
      provider.lifetime = lifetime
      provider.people.second = { id: 2, team: "ops" }
      const [first, second] = [await signIn("first"), await signIn("second")]
      provider.people = { first: { id: 1 }, second: { id: 2 } }
      expect((await browserOf("second").visit(ACCOUNTS)).text).toContain("not open to")
      later(2)
      expect(await second.statuses()).toEqual(SHUT)

      later(3600)
      const { access_token } = await first.refresh()
      expect([await statusOf(access_token), await statusOf(access_token)]).toEqual(SHUT)
    },
  )

  it("is let in for 12 hours while the provider cannot confirm their claim, and again once it can", async () => {
    const { signIn, provider, statusOf } = await deployment(({ options }) => ({
      signIn: { ...options, allow: { team: "ops" } },
    }))
    const { refresh } = await signIn("first")
    let tokens = await refresh()
    const after = async (seconds: number) => {
      later(seconds)
      tokens = await refresh(tokens.refresh_token)
      return statusOf(tokens.access_token)
    }
    provider.isDown = true
    expect([await after(11 * 3600), await after(2 * 3600)]).toEqual([200, 503])
    provider.isDown = false
    expect(await after(120)).toBe(200)
  })

  it("signs in with OpenID Connect, and stays signed in while they have their claim", async () => {
    const issuer = await startIssuer("jwt", [
      {
        client_id: "team",
        client_secret: "s3cret",
        grant_types: ["authorization_code", "refresh_token"],
        redirect_uris: [`${RESOURCE}/approvals/callback`],
      },
    ])
    onTestFinished(issuer.close)
    const api = fakeApi()
    issuer.claims.set("guest-12", { groups: ["ops"] })
    const { signIn, browserOf } = await deployment(() => ({
      fetch: api.fetch,
      signIn: { provider: issuer.url, clientId: "team", clientSecret: "s3cret", allow: { groups: "ops" } },
    }))
    const { call, statuses } = await signIn("guest-12")
    await call("me")
    await browserOf("guest-12").visit(ACCOUNTS)
    later(601)
    await call("me")
    const sent = new Set(api.requests.map(({ headers }) => headers.authorization))
    expect([sent.size, issuer.grants]).toEqual([
      2,
      ["authorization_code", "authorization_code", "refresh_token"],
    ])

    issuer.claims.set("guest-12", { groups: [] })
    later(601)
    expect(await statuses()).toEqual(SHUT)
  })
})

describe("a further API", () => {
  async function further() {
    const provider = await plainProvider()
    const api = apiOf(provider)
    return {
      provider,
      api,
      options: { openapi, baseUrl: "https://wiki.test", fetch: api.fetch, signIn: provider.options },
    }
  }
  type Browser = ReturnType<Awaited<ReturnType<typeof deployment>>["browserOf"]>
  const connect = async (browser: Browser, link: unknown) =>
    browser.visit(String(link), { csrf: (await browser.visit(String(link))).csrf })

  it("answers with a link, on which only that person connects their account", async () => {
    const wiki = await further()
    const { signIn, attempt, browserOf } = await deployment((provider) => ({
      apis: {
        git: { openapi, baseUrl: "https://git.test", fetch: apiOf(provider).fetch },
        wiki: wiki.options,
      },
      signIn: { ...provider.options, api: "git" },
    }))
    const [first, second] = [await signIn("first"), await signIn("second")]
    expect((await first.browser.visit((await attempt()).url)).text).toMatch(
      /git at .*, as you.*wiki at .*, as you, once/,
    )
    const refused = await first.call("wiki_me")
    expect(refused).toMatchObject({
      code: "not_connected",
      connect_url: expect.stringContaining("/approvals/connect-wiki-"),
    })
    const link = refused.connect_url as string
    // Nobody is asked to confirm what could not be sent.
    const steps = [
      { name: "git_remove", arguments: ROOM },
      { name: "wiki_remove", arguments: ROOM },
    ]
    const ways: Array<[string, JsonObject]> = [
      ["wiki_add", {}],
      ["wiki_remove", ROOM],
      ["apply_plan", { steps }],
      ["run_script", { code: "return await api.wiki_me({})" }],
    ]
    for (const [name, args] of ways) expect((await first.confirm(name, args)).text).toContain(link)
    expect((await connect(second.browser, link)).text).toContain("This link is for someone else")
    expect(wiki.api.requests).toEqual([])

    const stopping = browserOf("first", /callback-wiki/)
    await connect(stopping, link)
    const back = browserOf("first")
    for (const cookie of stopping.cookies) back.cookies.set(...cookie)
    expect((await back.visit(String(stopping.reached[0]))).text).toContain("is connected")
    expect((await back.visit(String(stopping.reached[0]))).text).toContain("has been used")
    expect([await first.call("wiki_me"), await first.call("git_me")]).toEqual([
      { person: "first" },
      { person: "first" },
    ])
    expect(await second.call("wiki_me")).toMatchObject({ code: "not_connected" })

    wiki.provider.revokeAll()
    await first.call("wiki_me")
    await aMoment()
    expect([await first.call("wiki_me"), await first.call("git_me")]).toMatchObject([
      { connect_url: link },
      { person: "first" },
    ])
  })

  it("does so behind an issuer too, and tells a machine that it cannot", async () => {
    const wiki = await further()
    const approvalClient = { id: "page", secret: "s3cret" }
    const issuer = await startIssuer("jwt", [
      { client_id: "page", client_secret: "s3cret", redirect_uris: [`${RESOURCE}/approvals/callback`] },
    ])
    onTestFinished(issuer.close)
    const { server, browserOf } = await deployment(() => ({
      ...wiki.options,
      protectedResource: { resource: RESOURCE, issuers: [issuer.url] },
      confirmations: { approvalClient },
      authenticate({ headers }) {
        const subject = headers.get("authorization")?.slice("Bearer ".length) ?? ""
        return {
          binding: subject,
          person: subject === "machine" ? undefined : { issuer: issuer.url, subject },
        }
      },
    }))
    const me = async (token: string) =>
      (await (await connectClient(server, { token, url: RESOURCE })).call("me")).structured
    await connect(browserOf("first"), (await me("first")).connect_url)
    expect([await me("first"), await me("second")]).toMatchObject([
      { person: "first" },
      { code: "not_connected" },
    ])
    expect(await me("machine")).not.toHaveProperty("connect_url")
  })
})

const PROVIDER = { provider: "https://git.example", clientId: "id" }
const API = { openapi, baseUrl: "https://git.example" }
const AT = { protectedResource: { resource: RESOURCE } }

it.each<[HandlerOptions, string]>([
  [{ ...API, signIn: PROVIDER }, "needs --resource"],
  [{ ...API, signIn: PROVIDER, protectedResource: { resource: "http://mcp.example/mcp" } }, "on https"],
  [{ ...API, ...AT, signIn: { ...PROVIDER, provider: "http://git.example" } }, "must be an https URL"],
  [{ ...API, ...AT, signIn: { ...PROVIDER, tokenEndpoint: "https://git.example/token" } }, "Give both"],
  [
    { ...API, ...AT, signIn: PROVIDER, confirmations: { approvalClient: { id: "page" } } },
    "serves the approval page too",
  ],
  [{ ...AT, signIn: PROVIDER, apis: { git: API } }, "git needs exactly one way"],
  [{ ...AT, signIn: { ...PROVIDER, api: "wiki" }, apis: { git: API } }, "none of apis"],
  [{ ...AT, signIn: { ...PROVIDER, services: { git: "key" } }, apis: { git: API } }, "Say who may"],
  [{ ...API, signIn: PROVIDER, authenticate: () => ({ binding: "x" }) }, "cannot offer one"],
])("refuses settings that cannot work or be safe: %#", (options, message) => {
  expect(() => createCountersignHandler(options)).toThrow(message)
})
