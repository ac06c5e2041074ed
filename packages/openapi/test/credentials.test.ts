import type { JsonObject } from "@countersign/core"
import { describe, expect, it } from "vitest"
import { documentOf, serve } from "./support.ts"

const TOKEN = "s3cret/tok+en="
const key = (place: string, name: string) => ({ type: "apiKey", in: place, name })
const securitySchemes = {
  basic: { type: "http", scheme: "Basic" },
  oauth: { type: "oauth2" },
  authorization: key("header", "Authorization"),
  header: key("header", "X-Key"),
  cookie: key("cookie", "sid"),
  query: key("query", "key"),
}
const securedBy = (names: Array<string> | undefined, operation: JsonObject = {}) =>
  documentOf(
    { "GET /t": operation },
    { components: { securitySchemes }, security: names?.map((name) => (name ? { [name]: [] } : {})) },
  )

describe("the credential goes as the scheme says", () => {
  it.each<[Array<string> | undefined, string, JsonObject]>([
    [undefined, "abc", { authorization: "Bearer abc" }],
    [[], "abc", {}],
    [["", "oauth"], "Bearer abc", { authorization: "Bearer abc" }],
    [["basic", "query", "authorization", "header"], "abc", { authorization: "Bearer abc" }],
    [["authorization"], "token abc", { authorization: "token abc" }],
    [
      ["header", "basic"],
      "me:pässword",
      { authorization: `Basic ${Buffer.from("me:pässword").toString("base64")}` },
    ],
    [["basic"], "abc", { authorization: `Basic ${btoa("abc:")}` }],
    [["query", "cookie", "header"], "abc", { "x-key": "abc" }],
    [["query", "cookie"], "a;b", { cookie: "sid=a%3Bb" }],
    [["query"], "a&b", { path: "/t?key=a%26b" }],
  ])("%j with %s", async (names, credential, expected) => {
    const { call, requests } = await serve(securedBy(names), { credential })
    await call("op")
    const { accept: _accept, "user-agent": _agent, ...headers } = requests[0]?.headers ?? {}
    expect({ path: requests[0]?.path, ...headers }).toEqual({ path: "/t", ...expected })
  })

  it("unless a setting says otherwise, and a 401 says how it went", async () => {
    const { call, requests } = await serve(
      securedBy(["oauth"]),
      { credential: "abc", sendCredentialAs: "header:X-Other" },
      () => new Response(null, { status: 401 }),
    )
    expect((await call("op")).text).toContain("The credential was sent in the header x-other")
    expect(requests[0]?.headers["x-other"]).toBe("abc")
  })
})

describe("schemes as frameworks write them", () => {
  async function refused(schemes: JsonObject, security: Array<JsonObject> | undefined, options = {}) {
    const { call, requests } = await serve(
      documentOf({ "GET /t": {} }, { components: { securitySchemes: schemes }, security }),
      { credential: "abc", ...options },
      () => new Response(null, { status: 401 }),
    )
    const { text } = await call("op")
    const { accept: _accept, "user-agent": _agent, ...headers } = requests[0]?.headers ?? {}
    return { text, headers }
  }
  const described = (description: string) => ({ ...securitySchemes.authorization, description })

  it.each<[JsonObject, JsonObject]>([
    [{ type: "http", scheme: "Token" }, { authorization: "Token abc" }],
    [described('Token-based authentication with required prefix "Token"'), { authorization: "Token abc" }],
    [described("Send `Authorization: Api-Key <key>`"), { authorization: "Api-Key abc" }],
    [{ ...securitySchemes.header, description: 'Keys have the prefix "sk"' }, { "x-key": "abc" }],
  ])("%j, required or not", async (main, headers) => {
    for (const security of [[{ main: [] }], undefined])
      expect((await refused({ main }, security)).headers).toEqual(headers)
  })

  it.each<JsonObject>([
    { type: "http", scheme: "digest" },
    { type: "http", scheme: "AWS4-HMAC-SHA256" },
    { ...securitySchemes.authorization, "x-amazon-apigateway-authtype": "awsSigv4" },
  ])("%j cannot be performed, so the secret stays here", async (main) => {
    expect(await refused({ main }, [{ main: [] }])).toEqual({
      headers: {},
      text: expect.stringContaining("cannot perform"),
    })
    expect((await refused({ main }, [{ main: [] }], { sendCredentialAs: "bearer" })).headers).toEqual({
      authorization: "Bearer abc",
    })
  })

  it("of two keys, the credential is the one that no setting gives", async () => {
    const [schemes, both] = [
      { app: key("header", "X-App"), key: key("header", "X-Key") },
      [{ app: [], key: [] }],
    ]
    expect((await refused(schemes, both, { headers: { "X-App": "7" } })).headers).toEqual({
      "x-app": "7",
      "x-key": "abc",
    })
    expect((await refused(schemes, both)).text).toContain("also asks for the header x-key")
  })
})

describe("the credential reaches no result", () => {
  it.each([TOKEN, encodeURIComponent(TOKEN), String.raw`s3cret\/tok\u002Ben=`, "s3cret&#x2F;tok&#43;en="])(
    "when the API repeats it as %s",
    async (echo) => {
      for (const status of [200, 400]) {
        const headers = { "content-type": "application/json", link: `</t?key=${echo}>; rel=next` }
        const { call } = await serve(
          securedBy(["query"]),
          { credential: TOKEN },
          () => new Response(`{"seen":"${echo}"}`, { status, headers }),
        )
        const result = JSON.stringify(await call("op"))
        expect([result.includes("s3cret"), result.includes("[redacted]")]).toEqual([false, true])
      }
    },
  )

  it("in its Basic form either, nor does a fixed header that is a secret", async () => {
    const options = {
      credential: "me:hunter2",
      headers: { "X-Api-Key": "another-secret", "X-Version": "2022-11-28" },
    }
    const { call } = await serve(securedBy(["basic"]), options, ({ headers }) =>
      Response.json({ ...headers, password: "hunter2" }, { status: 500 }),
    )
    expect((await call("op")).structured.body).toMatchObject({
      authorization: "Basic [redacted]",
      "x-api-key": "[redacted]",
      password: "[redacted]",
      "x-version": "2022-11-28",
    })
  })

  it("but a short one does not spoil the data of a success", async () => {
    const { call } = await serve(securedBy(["oauth"]), { credential: "admin" }, () => ({ role: "admin" }))
    expect((await call("op")).structured).toEqual({ role: "admin" })
  })

  it.each([
    ["k9Z", 200, "sent k9Z, %20k9Z, not ak9Z or K9z", "sent [redacted], %20[redacted], not ak9Z or K9z"],
    ["abc", 200, "Bearer abc, ?api_key=abc, the abc", "Bearer [redacted], ?api_key=[redacted], the abc"],
    ["abc", 401, "abc is not abcd", "[redacted] is not abcd"],
    [
      "deploy:production",
      200,
      "db.production.internal in production",
      "db.production.internal in production",
    ],
    ["deploy:production", 401, "db.production.internal: production", "db.production.internal: [redacted]"],
    [
      "deploy:production",
      200,
      "//deploy:production@db, password=production",
      "//[redacted]@db, password=[redacted]",
    ],
  ])("at any length, and without damage: %s in a %i of %s", async (credential, status, said, shown) => {
    const { call } = await serve(securedBy(["oauth"]), { credential }, () =>
      Response.json({ said }, { status }),
    )
    const { structured } = await call("op")
    expect(status === 200 ? structured : structured.body).toMatchObject({ said: shown })
  })

  it("nor does a fixed value that is random, whatever its name", async () => {
    const headers = { "X-Tenant": "Zk3VbQxLw8RtYpHs2NcJdUe7AfGmKoXi" }
    const { call } = await serve(securedBy(["oauth"]), { headers }, (request) => request.headers)
    expect((await call("op")).structured["x-tenant"]).toBe("[redacted]")
  })
})

describe("another origin", () => {
  const elsewhere = securedBy(["header"], { servers: [{ url: "https://uploads.test/u" }] })

  it("gets no credential unless the operator lists it", async () => {
    for (const credentialOrigins of [[], ["https://uploads.test"]]) {
      const { call, requests } = await serve(elsewhere, { credential: TOKEN, credentialOrigins })
      await call("op")
      expect([requests[0]?.url, requests[0]?.headers["x-key"]]).toEqual([
        "https://uploads.test/u/t",
        credentialOrigins[0] && TOKEN,
      ])
    }
  })

  it("is not the document's own server, which moves with the base URL", async () => {
    const { call, requests } = await serve(
      { ...elsewhere, servers: [{ url: "https://uploads.test" }] },
      { credential: TOKEN },
    )
    await call("op")
    expect(requests).toMatchObject([{ url: "https://api.test/u/t", headers: { "x-key": TOKEN } }])
  })

  it("is not followed by a redirect, though the API's own is", async () => {
    const locations: Record<string, string> = { "/t": "/moved", "/moved": "https://other.test/x" }
    const { call, requests } = await serve(
      securedBy(["header"]),
      { credential: TOKEN },
      ({ path }) => new Response(null, { status: 302, headers: { location: locations[path] ?? "" } }),
    )
    expect((await call("op")).structured).toMatchObject({
      status: 302,
      _response: { location: "https://other.test/x" },
    })
    expect(requests.map(({ url }) => url)).toEqual(["https://api.test/t", "https://api.test/moved"])
  })
})
