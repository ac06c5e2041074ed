// Each mock answers as its provider's documentation says.
import type { JsonObject } from "@countersign/core"
import { describe, expect, it } from "vitest"
import { isMachine, oauthClient, scopesOf, signInProvider, subjectOf } from "../src/index.ts"

const ISSUER = "https://id.example"
const TOKENS = { access_token: "access", token_type: "bearer" }

interface Sent {
  readonly path: string
  readonly form: URLSearchParams
  readonly authorization: string | null
}

function clientOf(answer: (sent: Sent) => Response, metadata: JsonObject = {}, issuer = ISSUER) {
  const endpoints = {
    token_endpoint: `${ISSUER}/token`,
    authorization_endpoint: `${ISSUER}/authorize`,
    device_authorization_endpoint: `${ISSUER}/device`,
  }
  return oauthClient({
    issuer,
    clientId: "my-app.apps_example",
    clientSecret: "GOCSPX-se_cr.et",
    async fetch(url, init) {
      const request = new Request(url, init)
      const path = new URL(url).pathname
      if (path.endsWith("openid-configuration")) return Response.json({ issuer, ...endpoints, ...metadata })
      return answer({
        path,
        form: new URLSearchParams(await request.text()),
        authorization: request.headers.get("authorization"),
      })
    },
  })
}

it("sends Basic as Gitea and Google read it, and an audience as Auth0 needs", async () => {
  const sent: Array<Sent> = []
  const client = clientOf((one) => (sent.push(one), Response.json(TOKENS)))
  await client.clientCredentials({ audience: "https://orders.example" })
  expect(sent.map(({ authorization, form }) => [authorization, form.get("audience")])).toEqual([
    [`Basic ${btoa("my-app.apps_example:GOCSPX-se_cr.et")}`, "https://orders.example"],
  ])
  const { url } = await client.beginSignIn({
    redirectUri: "http://127.0.0.1/back",
    audience: "https://orders.example",
  })
  expect(new URL(url).searchParams.get("audience")).toBe("https://orders.example")
})

it.each([400, 401, 200])("tells the provider's reason for a %i, without what it was sent", async (status) => {
  const refusal = {
    error: "invalid_grant",
    error_description: "Token r3fresh of GOCSPX-se_cr.et was revoked",
  }
  await expect(clientOf(() => Response.json(refusal, { status })).refresh("r3fresh")).rejects.toMatchObject({
    code: "invalid_grant",
    message: '"invalid_grant", "Token … of … was revoked"',
  })
})

it.each([
  ["GitHub", { verification_uri: "https://id.example/enter" }, 200],
  ["Google", { verification_url: "https://id.example/enter" }, 428],
])("waits for a device's sign-in at %s", async (_, page, status) => {
  const answers = [Response.json({ error: "authorization_pending" }, { status }), Response.json(TOKENS)]
  const device = { device_code: "d", user_code: "ABCD", expires_in: 900, interval: 0.01, ...page }
  const client = clientOf(({ path }) =>
    path === "/device" ? Response.json(device) : (answers.shift() as Response),
  )
  const shown: Array<string> = []
  const { accessToken } = await client.signInByDevice({}, (...told) => shown.push(...told))
  expect([accessToken, shown]).toEqual(["access", ["https://id.example/enter", "ABCD"]])
})

it("asks for consent to stay signed in, but not at Entra", async () => {
  const promptAt = async (metadata: JsonObject, issuer?: string) => {
    const request = { redirectUri: "http://127.0.0.1/back", scopes: ["offline_access"] }
    return new URL(
      (await clientOf(() => Response.error(), metadata, issuer).beginSignIn(request)).url,
    ).searchParams.get("prompt")
  }
  expect(await promptAt({})).toBe("consent")
  const entra = { issuer: `${ISSUER}/{tenantid}/v2.0`, cloud_instance_name: "microsoftonline.com" }
  expect(await promptAt(entra, `${ISSUER}/organizations/v2.0`)).toBeNull()
})

it.each([
  [{ error: "bad_refresh_token" }, "invalid_grant"],
  [{ error: "unauthorized_client", error_description: "token was already used" }, "invalid_grant"],
  [{ error: "unauthorized_client", error_description: "unable to parse refresh token" }, "invalid_grant"],
  [{ error: "unauthorized_client", error_description: "client is not authorized" }, "unauthorized_client"],
])("reads %j as %s", async (body, code) => {
  const client = clientOf(() => Response.json(body, { status: 400 }))
  await expect(client.refresh("old")).rejects.toMatchObject({ code })
})

it("asks Google for a refresh token in Google's words", async () => {
  const client = clientOf(() => Response.json(TOKENS), {}, "https://accounts.google.com")
  const { url } = await client.beginSignIn({ redirectUri: "https://mcp.example/back", staysSignedIn: true })
  expect(Object.fromEntries(new URL(url).searchParams)).toMatchObject({
    access_type: "offline",
    prompt: "consent",
  })
})

it("signs in at GitHub given only its address, and knows a person by their id", async () => {
  const sent: Array<[string, string | null]> = []
  const github = signInProvider(
    { provider: "https://github.com", clientId: "app", clientSecret: "s3cret", scopes: ["repo"] },
    {
      async fetch(url, init) {
        const request = new Request(url, init)
        const secret = new URLSearchParams(await request.text()).get("client_secret")
        sent.push([url, secret ?? request.headers.get("authorization")])
        return Response.json(secret ? TOKENS : { id: 7, login: "someone", email: null })
      },
    },
  )
  const { url, attempt } = await github.begin({ redirectUri: "https://mcp.example/back", identifies: true })
  expect(url).toMatch(/^https:..github.com.login.oauth.authorize\?.*scope=repo&/)
  const back = new URL(
    `https://mcp.example/back?code=c&state=${attempt.state}&iss=https://github.com/login/oauth`,
  )
  expect((await github.finish(back, attempt, true)).claims).toMatchObject({
    sub: "7",
    preferred_username: "someone",
  })
  expect(sent).toEqual([
    ["https://github.com/login/oauth/access_token", "s3cret"],
    ["https://api.github.com/user", "Bearer access"],
  ])
})

it("sends nothing to an endpoint that is not https", async () => {
  const client = clientOf(() => Response.json(TOKENS), {
    token_endpoint: "http://id.example/token",
    authorization_endpoint: "http://id.example/a",
  })
  await expect(client.refresh("token")).rejects.toThrow("must be an https URL")
  await expect(client.beginSignIn({ redirectUri: "http://127.0.0.1/back" })).rejects.toThrow(
    "must be an https URL",
  )
})

describe("claims", () => {
  const entra = { tid: "tenant", oid: "person", azp: "app" }

  it.each([
    ["Okta", { sub: "login@example.com", uid: "00u1", cid: "app" }, { sub: "00u1" }],
    ["Entra", { ...entra, sub: "pairwise-1", scp: "Read" }, { ...entra, sub: "pairwise-2" }],
    ["Auth0", { sub: "auth0|1", azp: "app" }, { sub: "auth0|1" }],
  ])("know a person of %s by their access token and their ID token alike", (_, access, id) => {
    expect([isMachine(access), subjectOf(access)]).toEqual([false, subjectOf(id)])
  })

  it.each([
    ["Okta", { sub: "app", cid: "app" }],
    ["Entra", { ...entra, sub: "person", roles: ["Read"] }],
    ["Auth0", { sub: "app@clients", azp: "app", gty: "client-credentials" }],
    ["Auth0 by RFC 9068", { sub: "app@clients", client_id: "app" }],
    ["Keycloak", { sub: "uuid", azp: "App", preferred_username: "service-account-app" }],
  ])("know a machine of %s", (_, claims) => expect(isMachine(claims)).toBe(true))

  it("count roles and permissions as scopes, and Entra's by their qualified names too", () => {
    const granted = scopesOf({ ...entra, scp: "Orders.Read", roles: ["Orders.Admin"] })
    expect(
      ["api://orders/Orders.Read", "Orders.Admin", "api://orders/Orders.Write"].map((one) =>
        granted.has(one),
      ),
    ).toEqual([true, true, false])
    expect([...scopesOf({ scope: "openid", permissions: ["read:orders"] })]).toEqual([
      "openid",
      "read:orders",
    ])
    expect(scopesOf({ scope: "drive" }).has("https://www.googleapis.com/auth/drive")).toBe(false)
  })
})
