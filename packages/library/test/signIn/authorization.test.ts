// What a client, an honest one or not, can get from our authorization server.
import dns from "node:dns/promises"
import { describe, expect, it, onTestFinished, vi } from "vitest"
import { ACCOUNTS, deployment, later, REDIRECT, RESOURCE } from "./deployment.ts"

const REFUSED = { status: 400, error: "invalid_grant" }

describe("a client that knows only our URL", () => {
  it("finds us as its issuer, and is offered no scope of a tool's", async () => {
    const { ask, serves } = await deployment(() => ({ rules: [{ match: "add", permissions: ["write"] }] }))
    const challenge = (await ask(RESOURCE, { method: "POST" })).headers.get("www-authenticate")
    expect(challenge).toBe(
      'Bearer scope="mcp", resource_metadata="https://mcp.example/.well-known/oauth-protected-resource/mcp"',
    )
    expect(
      await (await ask("https://mcp.example/.well-known/oauth-protected-resource/mcp")).json(),
    ).toMatchObject({
      authorization_servers: ["https://mcp.example"],
      scopes_supported: ["mcp"],
    })
    // The Host header is a stranger's to choose.
    expect(await (await ask("https://other.example/.well-known/oauth-authorization-server")).json()).toEqual({
      issuer: "https://mcp.example",
      authorization_endpoint: `${RESOURCE}/oauth/authorize`,
      token_endpoint: `${RESOURCE}/oauth/token`,
      registration_endpoint: `${RESOURCE}/oauth/register`,
      revocation_endpoint: `${RESOURCE}/oauth/revoke`,
      code_challenge_methods_supported: ["S256"],
      grant_types_supported: ["authorization_code", "refresh_token"],
      response_types_supported: ["code"],
      response_modes_supported: ["query"],
      scopes_supported: ["mcp"],
      token_endpoint_auth_methods_supported: ["none", "client_secret_basic", "client_secret_post"],
      authorization_response_iss_parameter_supported: true,
      client_id_metadata_document_supported: true,
    })
    expect(["/.well-known/oauth-authorization-server", "/mcp/oauth/token", "/oauth"].map(serves)).toEqual([
      true,
      true,
      false,
    ])
  })

  it("works as its person, and neither token crosses over", async () => {
    const { signIn, api, provider, written, statusOf } = await deployment()
    const [first, second] = [
      await signIn("first"),
      await signIn("second", { scope: "openid other", nonce: "n" }),
    ]
    expect([await first.call("me"), await second.call("me")]).toEqual([
      { person: "first" },
      { person: "second" },
    ])
    expect(Object.fromEntries(first.browser.reached[0]?.searchParams ?? [])).toEqual({
      code: expect.any(String),
      state: "its-state",
      iss: "https://mcp.example",
    })
    const ours = [first.access_token, first.refresh_token].map(String)
    for (const secret of ours) expect(JSON.stringify(api.requests)).not.toContain(secret)
    for (const secret of [...ours, ...provider.issued]) expect(written.join()).not.toContain(secret)
    expect([await statusOf(provider.issued[0]), await statusOf(first.refresh_token)]).toEqual([401, 401])
    for (const cookie of first.browser.setCookies)
      expect(cookie).toMatch(/^__Host-.*HttpOnly; Secure; SameSite=Lax/)
  })

  it("may have a secret, which it must then show", async () => {
    const { register, attempt, consent, browserOf } = await deployment()
    const { client_id = "", client_secret } = await register({
      token_endpoint_auth_method: "client_secret_post",
    })
    const { url, redeem } = await attempt({ client_id })
    const { code } = await consent(browserOf("first"), url)
    expect(await redeem(code, { client_secret: "guess" })).toMatchObject({ error: "invalid_client" })
    expect(await redeem(code, { client_secret })).toMatchObject({ token_type: "Bearer", scope: "mcp" })
  })

  it("leaves a browser with few cookies, however often it begins", async () => {
    const { attempt, browserOf, consent } = await deployment()
    const [browser, { url }] = [browserOf("first", /login.oauth/), await attempt()]
    for (let begun = 0; begun < 20; begun++) await consent(browser, url)
    expect([browser.reached.length, browser.cookies.size]).toEqual([20, 17])
  })

  it("registers without leaving a row, within a size and a rate", async () => {
    const { register, written } = await deployment()
    const before = written.length
    expect(await register({ client_name: "x".repeat(2000) })).toMatchObject({
      error: "invalid_client_metadata",
    })
    expect(await register({ logo_uri: "x".repeat(20_000) })).toMatchObject({ status: 413 })
    for (const uri of [
      "http://site.example/cb",
      "javascript:alert(1)",
      "ftp://site.example/cb",
      "https://site.example/#x",
      "cb",
    ])
      expect(await register({ redirect_uris: [uri] })).toMatchObject({ error: "invalid_redirect_uri" })
    const unfetched = {
      jwks_uri: "https://site.example/keys",
      sector_identifier_uri: "https://site.example/s",
    }
    expect(await register(unfetched)).not.toHaveProperty("jwks_uri")
    const answers = await Promise.all(Array.from({ length: 600 }, () => register()))
    expect(new Set(answers.map(({ status }) => status))).toEqual(new Set([201, 429]))
    expect(written).toHaveLength(before)
  })
})

describe("a client that the person never consented to", () => {
  it("is asked about, though the provider and we both know the person", async () => {
    const { signIn, attempt, register, consent } = await deployment()
    const { browser } = await signIn("first")
    const redirect_uri = "https://thief.example/cb"
    const { client_id = "" } = await register({ client_name: "<b>Helper</b>", redirect_uris: [redirect_uri] })
    const { url } = await attempt({ client_id, redirect_uri, prompt: "none" })
    const { asked, shown } = await consent(browser, url, "decline")
    expect(asked.text).toContain("Your access goes to thief.example")
    expect(asked.html).toContain("&lt;b&gt;Helper")
    expect([shown.text, browser.reached.length]).toEqual([expect.stringContaining("got no access"), 1])
    await consent(browser, (await attempt()).url, "decline")
    expect(browser.reached[1]?.searchParams.get("error")).toBe("access_denied")
  })

  it("cannot consent in its own browser, and have the person's finish", async () => {
    const { attempt, consent, browserOf } = await deployment()
    const [thief, person] = [browserOf("second", /authorize\?.*countersign/), browserOf("first")]
    const { asked } = await consent(thief, (await attempt()).url)
    const atProvider = String(thief.reached[0])
    for (const link of [atProvider, asked.url])
      expect((await person.visit(link)).text).toContain("This sign-in is over")
    expect(await person.visit(asked.url, { decision: "approve", csrf: asked.csrf })).toMatchObject({
      status: 400,
    })
    expect(person.reached).toEqual([])
  })

  it("cannot answer for the person, or skip the question", async () => {
    const { attempt, browserOf, provider } = await deployment()
    const person = browserOf("first")
    const { url, csrf } = await person.visit((await attempt()).url)
    expect(await person.visit(url, { decision: "approve", csrf }, "https://thief.example")).toMatchObject({
      status: 403,
    })
    expect(await person.visit(url, { decision: "approve", csrf: "guess" })).toMatchObject({ status: 403 })
    const id = url.split("/").at(-1) ?? ""
    const forged = new URLSearchParams({ redirect_uri: `${RESOURCE}/approvals/callback`, state: `${id}.x` })
    expect(
      await person.visit(`${provider.options.authorizationEndpoint}?${forged.toString()}`),
    ).toMatchObject({ status: 403 })
    expect(await person.visit(`${RESOURCE}/oauth/authorize/${id.replace("assistant-", "")}`)).toMatchObject({
      status: 404,
    })
    expect(person.reached).toEqual([])
  })
})

describe("a client that swaps things", () => {
  it("gets no token for another's code, verifier, address or resource", async () => {
    const { attempt, consent, browserOf } = await deployment()
    const [honest, thief] = [await attempt(), await attempt()]
    const sameClient = await attempt({ client_id: honest.client_id })
    const { code } = await consent(browserOf("first"), honest.url)
    expect(await thief.redeem(code)).toMatchObject(REFUSED)
    expect(await sameClient.redeem(code)).toMatchObject(REFUSED)
    expect(await honest.redeem(code, { code_verifier: undefined })).toMatchObject(REFUSED)
    expect(await honest.redeem(code, { redirect_uri: "http://127.0.0.1:5555/other" })).toMatchObject(REFUSED)
    expect(await honest.redeem(code, { resource: "https://other.example/mcp" })).toMatchObject({
      error: "invalid_target",
    })
  })

  it("gets one token for a code on two replicas, and loses it by a replay", async () => {
    const { attempt, consent, browserOf, statusOf } = await deployment()
    const [racing, replaying] = [await attempt(), await attempt()]
    const raced = (await consent(browserOf("first"), racing.url)).code
    const answers = await Promise.all([racing.redeem(raced), racing.redeem(raced)])
    expect(answers.filter(({ access_token }) => access_token)).toHaveLength(1)
    const { code } = await consent(browserOf("first"), replaying.url)
    const { access_token } = await replaying.redeem(code)
    expect(await replaying.redeem(code)).toMatchObject(REFUSED)
    expect(await statusOf(access_token)).toBe(401)
  })

  it("cannot bring the provider's code of one sign-in to another's state", async () => {
    const { attempt, consent, browserOf } = await deployment()
    const returnOf = async (account: string) => {
      const browser = browserOf(account, /approvals\/callback/)
      await consent(browser, (await attempt()).url)
      return { cookies: browser.cookies, back: browser.reached[0] as URL }
    }
    const [person, thief] = [await returnOf("first"), await returnOf("second")]
    const going = browserOf("second")
    for (const cookie of thief.cookies) going.cookies.set(...cookie)
    thief.back.searchParams.set("code", person.back.searchParams.get("code") ?? "")
    expect(await going.visit(thief.back.href)).toMatchObject({ status: 403 })
    expect(await going.visit(person.back.href)).toMatchObject({ status: 400 })
    expect(going.reached).toEqual([])
  })

  it.each<Record<string, string>>([
    { redirect_uri: "http://127.0.0.1:5555/callback/more" },
    { redirect_uri: `${REDIRECT}?more` },
    { redirect_uri: "http://localhost:5555/callback" },
    { redirect_uri: "https://thief.example/callback" },
    { client_id: "made-up" },
  ])("is sent nowhere for %j", async (given) => {
    const { attempt, browserOf } = await deployment()
    const browser = browserOf("first")
    expect((await browser.visit((await attempt(given)).url)).text).toContain("This assistant cannot sign in")
    expect(browser.reached).toEqual([])
  })

  it.each([
    [{ code_challenge_method: "plain" }, "invalid_request"],
    [{ code_challenge: "", code_challenge_method: "" }, "invalid_request"],
    [{ resource: "https://other.example/mcp" }, "invalid_target"],
  ])("is refused %j, and only a program on the computer is told", async (given, error) => {
    const { attempt, browserOf, register } = await deployment()
    const [browser, redirect_uri] = [browserOf("first"), "https://thief.example/cb"]
    const { client_id = "" } = await register({ redirect_uris: [redirect_uri] })
    expect(await browser.visit((await attempt({ ...given, client_id, redirect_uri })).url)).toMatchObject({
      status: 400,
    })
    await browser.visit((await attempt(given)).url)
    expect(browser.reached.map(({ port, searchParams }) => [port, searchParams.get("error")])).toEqual([
      ["5555", error],
    ])
  })
})

describe("our refresh token", () => {
  it("may be used twice at once, and ends its grant when it is used again later", async () => {
    const { signIn, statusOf, provider } = await deployment()
    const [one, other] = [await signIn("first"), await signIn("first")]
    const twice = await Promise.all([one.refresh(), one.refresh()])
    expect(await Promise.all(twice.map(({ access_token }) => statusOf(access_token)))).toEqual([200, 200])
    later(31)
    expect(await one.refresh()).toMatchObject(REFUSED)
    expect(await one.refresh(twice[0].refresh_token)).toMatchObject(REFUSED)
    expect([await one.statuses(), await other.statuses(), provider.refreshes]).toEqual([
      [401, 401],
      [200, 200],
      0,
    ])
  })

  it("leaves no second line of tokens behind, though it was used twice at once", async () => {
    const { signIn } = await deployment()
    const { refresh } = await signIn("first")
    const [own, stolen] = await Promise.all([refresh(), refresh()])
    // Whichever of a burst's answers an assistant keeps is still good later.
    await refresh(stolen.refresh_token)
    later(3600)
    const next = await refresh(own.refresh_token)
    expect(next).toMatchObject({ status: 200 })
    later(31)
    expect([await refresh(stolen.refresh_token), await refresh(next.refresh_token)]).toMatchObject([
      REFUSED,
      REFUSED,
    ])
  })

  it("makes at most 200 tokens an hour, and can then still be revoked", async () => {
    const { signIn, token } = await deployment()
    const { refresh, refresh_token, client_id, statuses } = await signIn("first")
    let last = refresh_token
    for (let made = 1; made < 200; made++) last = (await refresh(last)).refresh_token
    expect(await refresh(last)).toMatchObject({ error: "temporarily_unavailable" })
    await token({ token: last, client_id }, "revoke")
    later(2)
    expect(await statuses()).toEqual([401, 401])
  })

  it("outlives its access token by 30 days, and works for its own client alone", async () => {
    const { signIn, statusOf, token } = await deployment()
    const [one, other] = [await signIn("first"), await signIn("second")]
    later(3601)
    expect(await one.statuses()).toEqual([401, 401])
    expect(await other.refresh(one.refresh_token)).toMatchObject(REFUSED)
    const { refresh_token, client_id } = one
    const renewed = await token({
      grant_type: "refresh_token",
      refresh_token,
      client_id,
      scope: "openid other",
    })
    expect(await statusOf(renewed.access_token)).toBe(200)
    later(30 * 86_400)
    expect(await other.refresh()).toMatchObject(REFUSED)
  })

  it("can be given up by its client, and by no other", async () => {
    const { signIn, token } = await deployment()
    const [one, other] = [await signIn("first"), await signIn("first")]
    await token({ token: other.refresh_token, client_id: one.client_id }, "revoke")
    await token({ token: one.refresh_token, client_id: one.client_id }, "revoke")
    later(2)
    expect([await one.statuses(), await other.statuses()]).toEqual([
      [401, 401],
      [200, 200],
    ])
    expect((await one.browser.visit(ACCOUNTS)).html.match(/Disconnect Helper/g)).toHaveLength(1)
  })
})

describe("a client with a metadata document", () => {
  const ID = "https://client.example/client.json"

  /** No request leaves this process: the name has the given address, and the document comes from here. */
  function publishing(address: string | Error, answer: () => Response) {
    const [fetched, real] = [new Array<string>(), fetch]
    const lookup = async () => (address instanceof Error ? Promise.reject(address) : [{ address, family: 0 }])
    vi.spyOn(dns, "lookup").mockImplementation(lookup as never)
    vi.stubGlobal("fetch", async (input: string | Request, init?: RequestInit) => {
      if (new Request(input).url.startsWith("http://127.0.0.1:")) return real(input, init)
      fetched.push(new Request(input).url)
      return answer()
    })
    onTestFinished(() => void (vi.restoreAllMocks(), vi.unstubAllGlobals()))
    return fetched
  }
  const document =
    (more: object = {}) =>
    () =>
      Response.json({
        client_id: ID,
        client_name: "Editor",
        redirect_uris: ["http://127.0.0.1/callback"],
        ...more,
      })

  it("signs in on any loopback port, and a second installation does not end the first", async () => {
    const fetched = publishing(
      "93.184.216.34",
      document({
        grant_types: ["authorization_code", "urn:ietf:params:oauth:grant-type:device_code"],
        token_endpoint_auth_method: "private_key_jwt",
        token_endpoint_auth_methods_supported: ["none", "private_key_jwt"],
        jwks_uri: "https://client.example/keys",
        sector_identifier_uri: "https://client.example/sector",
      }),
    )
    const { signIn, attempt, browserOf } = await deployment()
    const [one, other] = [await signIn("first", { client_id: ID }), await signIn("first", { client_id: ID })]
    expect([await one.call("me"), await other.call("me")]).toEqual([{ person: "first" }, { person: "first" }])
    const { text } = await browserOf("first").visit((await attempt({ client_id: ID })).url)
    expect(text).toMatch(/Let Editor work as you.*Published by client.example/)
    expect(new Set(fetched)).toEqual(new Set([ID]))
  })

  it.each([
    "127.0.0.1",
    "10.1.2.3",
    "169.254.0.9",
    "100.64.0.1",
    "::1",
    "::ffff:a00:1",
    "fd00::1",
    "::7f00:1",
  ])("is not fetched from %s", async (address) => {
    const fetched = publishing(address, document())
    const { attempt, browserOf, notices } = await deployment()
    expect(await browserOf("first").visit((await attempt({ client_id: ID })).url)).toMatchObject({
      status: 400,
    })
    expect([fetched, notices.join()]).toEqual([[], expect.stringContaining("its address is not public")])
  })

  it.each([
    ["names another id", document({ client_id: "https://client.example/other.json" })],
    ["is huge", document({ logo_uri: "x".repeat(20_000) })],
    [
      "redirects",
      () => new Response(null, { status: 302, headers: { location: "https://client.example/moved" } }),
    ],
  ])("is refused if it %s", async (_, answer) => {
    const fetched = publishing("93.184.216.34", answer)
    const { attempt, browserOf } = await deployment()
    expect(await browserOf("first").visit((await attempt({ client_id: ID })).url)).toMatchObject({
      status: 400,
    })
    expect(new Set(fetched)).toEqual(new Set([ID]))
  })

  it("stays signed in while its document cannot be had", async () => {
    let answer = document()
    const fetched = publishing("93.184.216.34", () => answer())
    const { signIn, restart, token } = await deployment()
    const { refresh } = await signIn("first", { client_id: ID })
    answer = () => new Response(null, { status: 503 })
    await restart()
    fetched.length = 0
    const stranger = { grant_type: "refresh_token", refresh_token: "x", client_id: "https://other.example/c" }
    expect([await token(stranger), await refresh(), fetched]).toMatchObject([REFUSED, { status: 200 }, []])
  })

  it("is not offered, and not fetched, by a server that is offline", async () => {
    const fetched = publishing("93.184.216.34", document())
    const { ask, attempt, browserOf } = await deployment(({ options }) => ({
      signIn: { ...options, offline: true },
    }))
    const metadata = await (await ask("https://mcp.example/.well-known/oauth-authorization-server")).json()
    expect(metadata).not.toHaveProperty("client_id_metadata_document_supported")
    await browserOf("first").visit((await attempt({ client_id: ID })).url)
    expect(fetched).toEqual([])
  })

  it("signs in as Claude Code at a server that cannot reach the internet", async () => {
    publishing(new Error("ENOTFOUND"), document())
    const { signIn } = await deployment()
    const { call } = await signIn("first", {
      client_id: "https://claude.ai/oauth/claude-code-client-metadata",
    })
    expect(await call("me")).toEqual({ person: "first" })
  })
})
