import { Layer } from "effect"
import { SignJWT, UnsecuredJWT } from "jose"
import { decodeJwt } from "jose"
import { describe, expect, it, onTestFinished, vi } from "vitest"
import { type AccessTokenOptions, ProtectedResource, ServedHosts } from "../src/index.ts"
import { fakeIssuer, inSeconds, ISSUER, RESOURCE } from "./fakeIssuer.ts"
import { layerOAuth, bearer, call, rpc, serve } from "./serve.ts"

type Issuer = ReturnType<typeof fakeIssuer>

const METADATA = "/.well-known/oauth-protected-resource/mcp"
const POINTER = `resource_metadata="https://mcp.example${METADATA}"`
const client = { id: "mcp", secret: "secret" }
const single = ProtectedResource.layerSingle({ resource: RESOURCE, issuers: [ISSUER] })

async function start(options: Partial<AccessTokenOptions> = {}, resource = single) {
  const issuer = fakeIssuer()
  const oauth = layerOAuth({ issuers: [{ url: ISSUER, client }], fetch: issuer.fetch, ...options })
  const server = await serve({ layer: Layer.merge(oauth, resource) })
  const send = (token: string, body: unknown = call("get_order"), headers = {}) =>
    server.node({ headers: { ...bearer(token), ...headers }, body })
  return { ...server, issuer, send }
}

function later(seconds: number) {
  vi.setSystemTime(Date.now() + seconds * 1000)
  onTestFinished(() => void vi.useRealTimers())
}

it.each<[string, (issuer: Issuer) => string | Promise<string>]>([
  ["expired", ({ sign }) => sign({ exp: inSeconds(-1) })],
  ["without expiry", ({ sign }) => sign({ exp: undefined })],
  ["not yet valid", ({ sign }) => sign({ nbf: inSeconds(90) })],
  ["for another audience", ({ sign }) => sign({ aud: `${RESOURCE}/other` })],
  ["without audience", ({ sign }) => sign({ aud: undefined })],
  ["from another issuer", ({ sign }) => sign({ iss: "https://other.example" })],
  ["signed with another key", () => fakeIssuer().sign()],
  ["with alg none", ({ claims }) => new UnsecuredJWT(claims()).encode()],
  [
    "signed with the public key as a secret",
    ({ claims, key }) =>
      new SignJWT(claims())
        .setProtectedHeader({ alg: "HS256", kid: key.kid })
        .sign(Buffer.from(key.publicKey.export({ type: "spki", format: "pem" }))),
  ],
  ["that is an ID token", ({ sign }) => sign({ aud: "app", scope: undefined, nonce: "n" })],
  ["that is an ID token with our audience", ({ sign }) => sign({ scope: undefined, nonce: "n" })],
  ["that is a logout token", ({ sign }) => sign({}, { typ: "logout+jwt" })],
  ["bound to a key", ({ sign }) => sign({ cnf: { jkt: "x" } })],
  ["of nobody", ({ sign }) => sign({ sub: undefined, client_id: undefined })],
  ["that is no JSON", () => "eyJ.a.b"],
  ["that is opaque and unknown", () => "made-up"],
])("refuses a token %s", async (_, tokenOf) => {
  const { issuer, send } = await start()
  const { status, headers } = await send(await tokenOf(issuer))
  expect([status, headers["www-authenticate"]]).toEqual([401, `Bearer error="invalid_token", ${POINTER}`])
  expect((await send(await issuer.sign())).status).toBe(200)
})

it("publishes its issuers and scopes, and points to them", async () => {
  const { node } = await start()
  expect((await node({ method: "GET", path: METADATA })).json).toEqual({
    resource: RESOURCE,
    authorization_servers: [ISSUER],
    scopes_supported: ["read", "write", "admin", "owner"],
    bearer_methods_supported: ["header"],
  })
  const { headers } = await node({ headers: { authorization: undefined }, body: call("whoami") })
  expect(headers["www-authenticate"]).toBe(`Bearer ${POINTER}`)
})

it("keeps a verdict, but not past the token's expiry", async () => {
  const { issuer, send } = await start()
  const token = await issuer.sign()
  expect((await send(token)).json.result.structuredContent).toEqual({ args: {} })
  later(101)
  expect((await send(token)).status).toBe(401)
})

it("follows a key rotation, and answers 503 while the issuer is down", async () => {
  const { issuer, send, defects } = await start()
  issuer.down = true
  expect([(await send(await issuer.sign())).status, (await send("opaque")).status]).toEqual([503, 503])
  expect(String(defects[0])).toContain("did not answer")
  issuer.down = false
  expect((await send(await issuer.sign())).status).toBe(200)
  issuer.rotate()
  later(2)
  expect((await send(await issuer.sign())).status).toBe(200)
})

it("keeps several issuers apart, and shows an opaque token to one only", async () => {
  const [first, second] = [fakeIssuer(), fakeIssuer("https://second.example")]
  second.answerPost = () => Response.json({ active: true, ...second.claims() })
  const { send } = await start({
    issuers: [
      { url: first.url, client },
      { url: second.url, client, introspects: true },
    ],
    fetch: (url, init) => (url.startsWith(first.url) ? first : second).fetch(url, init),
  })
  const tokens = [
    await first.sign(),
    await second.sign(),
    await second.sign({ iss: first.url }),
    "opaque",
    "opaque",
  ]
  expect(await Promise.all(tokens.map(async (token) => (await send(token)).status))).toEqual([
    200, 200, 401, 200, 200,
  ])
  expect([first, second].map(({ asked }) => asked.filter((path) => path === "/introspect").length)).toEqual([
    0, 1,
  ])
  second.answerPost = () => Response.json({ active: false })
  later(31)
  expect((await send("opaque")).status).toBe(401)
})

it("checks the scopes of every call in a body before any runs", async () => {
  const { issuer, send } = await start({ implies: { root: ["write"], write: ["read"] } })
  const challengeOf = async (scope: string, body: unknown) =>
    (await send(await issuer.sign({ scope }), body, { "mcp-name": "whoami" })).headers["www-authenticate"]
  const needs = (scope: string) => `Bearer error="insufficient_scope", scope="${scope}", ${POINTER}`
  expect(await challengeOf("read", call("delete_order"))).toBe(needs("write"))
  expect(await challengeOf("read", [call("whoami"), call("delete_order", {}, 2)])).toBe(needs("write"))
  expect(await challengeOf("", rpc("resources/read", { uri: "countersign://api/orders/1" }))).toBe(
    needs("read"),
  )
  expect(await challengeOf("root", call("get_order"))).toBeUndefined()
  expect(await challengeOf("read", call("refuse"))).toBeUndefined()
})

it("binds a confirmation to the caller, and not to the token", async () => {
  const { issuer, send, deleted } = await start()
  const run = async (claims: object, args: object) =>
    (await send(await issuer.sign({ scope: "write", ...claims }), call("delete_order", args))).json.result
  const { confirmation_token } = (await run({}, {})).structuredContent
  for (const other of [{ sub: "guest-13" }, { client_id: "other" }]) await run(other, { confirmation_token })
  expect(deleted).toEqual([])
  await run({ jti: "refreshed" }, { confirmation_token })
  expect(deleted).toEqual([{}])
})

it("exchanges each token once, until what it got expires", async () => {
  const { issuer, send } = await start({ upstream: { exchange: { audience: "api" } } })
  let issued = 0
  issuer.answerPost = (form) =>
    Response.json({ access_token: `${form.get("audience")}-${++issued}`, expires_in: 50 })
  const resultFor = async (token: string) => (await send(token)).json.result.structuredContent
  const [one, two] = [await issuer.sign(), await issuer.sign({ sub: "guest-13" })]
  expect(await Promise.all([one, one, one].map(resultFor))).toMatchObject(Array(3).fill({ secret: "api-1" }))
  expect([await resultFor(two), await resultFor(one)]).toMatchObject([
    { secret: "api-2" },
    { secret: "api-1" },
  ])
  later(50)
  expect((await resultFor(one)).secret).toBe("api-3")
  issuer.answerPost = (form) => Response.json({ access_token: form.get("subject_token") })
  expect((await resultFor(two)).code).toBe("token_exchange_failed")
})

it("closes a tool with no permission behind a service credential", async () => {
  const { issuer, send } = await start({ upstream: { service: "service-key" } })
  const token = await issuer.sign()
  expect((await send(token)).json.result.structuredContent.secret).toBe("service-key")
  expect((await send(token, call("whoami"))).json.result.structuredContent.code).toBe("no_permission_rule")
})

describe("with a resource for each host", () => {
  const perHost = (
    hosts = ServedHosts.layerList(["A.example:443", "b.example=t-42"]),
    trustedProxies?: Array<string>,
  ) => Layer.provide(ProtectedResource.layerPerHost({ issuers: [ISSUER], trustedProxies }), hosts)

  it("asks on each request to the endpoint or its metadata, and gives other hosts nothing", async () => {
    const [served, asked] = [new Set<string>(), [] as Array<string>]
    const { node } = await start(
      {},
      perHost(ServedHosts.layerFunction((host) => (asked.push(host), served.has(host)))),
    )
    const headers = { host: "New.Example:80", authorization: undefined }
    const look = async () => [
      await node({ headers, body: call("whoami") }),
      await node({ headers, method: "GET", path: METADATA }),
    ]
    const [refused, missing] = await look()
    expect([refused?.status, refused?.headers["www-authenticate"], missing?.status]).toEqual([
      401,
      undefined,
      404,
    ])
    served.add("new.example")
    expect(await look()).toMatchObject([
      { headers: { "www-authenticate": `Bearer resource_metadata="http://new.example${METADATA}"` } },
      { json: { resource: "http://new.example/mcp" } },
    ])
    for (const path of ["/healthz", "/readyz", "/other"]) await node({ headers, method: "GET", path })
    expect(asked).toEqual(Array(4).fill("new.example"))
  })

  it("aborts the lookup when the client leaves", async () => {
    const signals: Array<AbortSignal> = []
    const { web } = await start(
      {},
      perHost(ServedHosts.layerFunction((_, signal) => new Promise(() => signals.push(signal)))),
    )
    const leaving = new AbortController()
    const left = web({ body: call("whoami"), signal: leaving.signal })
    leaving.abort()
    await left
    expect(signals.map(({ aborted }) => aborted)).toEqual([true])
  })

  it.each([
    [[], "http://a.example/mcp"],
    [["10.0.0.0/8"], "http://a.example/mcp"],
    [["127.0.0.0/8"], "https://b.example/mcp"],
  ])("with the trusted proxies %j is %s", async (proxies, resource) => {
    const { node } = await start({}, perHost(undefined, proxies))
    const headers = {
      host: "a.example",
      "x-forwarded-host": "c.example, b.example:443",
      "x-forwarded-proto": "https",
    }
    expect((await node({ headers, method: "GET", path: METADATA })).json.resource).toBe(resource)
  })

  it.each([
    [{ aud: "http://a.example/mcp" }, [200, 401]],
    [{ aud: "shared", tenant: "a.example" }, [200, 401]],
    [{ aud: "shared", tenant: "t-42" }, [401, 200]],
    [{ aud: "shared" }, [401, 401]],
    [{ aud: "http://a.example/mcp", tenant: "b.example" }, [401, 401]],
  ])("keeps a token with %j to its tenant", async (claims, statuses) => {
    const { issuer, send } = await start({ audience: "shared", tenantClaim: "tenant" }, perHost())
    const token = await issuer.sign(claims)
    const statusAt = async (host: string) => (await send(token, call("get_order"), { host })).status
    expect([await statusAt("a.example"), await statusAt("b.example")]).toEqual(statuses)
  })

  it("refuses a shared audience with no tenant claim", () =>
    expect(start({ audience: "shared" }, perHost())).rejects.toThrow(/needs a tenant claim/))
})

it.each([
  [{ issuers: ["http://issuer.example"] }, single, /must be an https URL/],
  [{ issuers: [ISSUER], upstream: { exchange: {} } }, single, /needs a client id/],
  [{}, ProtectedResource.layerNone, /need an audience/],
])("refuses to start with %j", (options, resource, message) =>
  expect(start(options, resource)).rejects.toThrow(message),
)

it("says why a token that names no issuer is refused, and introspects it where it can", async () => {
  const alone = await start({ issuers: [ISSUER] })
  const refused = await alone.send(await alone.issuer.sign({ iss: undefined }))
  expect([refused.status, refused.json.error.message]).toEqual([
    401,
    expect.stringContaining("names no issuer"),
  ])

  const { issuer, send } = await start({
    issuers: [{ url: ISSUER, client: { id: "ours", secret: "secret" } }],
  })
  const token = await issuer.sign({ iss: undefined })
  issuer.answerPost = () => Response.json({ ...decodeJwt(token), active: true })
  expect((await send(token)).status).toBe(200)
})

it("tries each of an issuer's keys on a token that names none", async () => {
  const [old, current] = [fakeIssuer(), fakeIssuer()]
  const keys = [old, current].map(({ key }) => key.publicKey.export({ format: "jwk" }))
  const { send } = await start({ issuers: [{ url: ISSUER, jwks: { keys } }] })
  const statusFor = async ({ sign }: Issuer) => (await send(await sign({}, { kid: undefined }))).status
  expect(await Promise.all([old, current, fakeIssuer()].map(statusFor))).toEqual([200, 200, 401])
})
