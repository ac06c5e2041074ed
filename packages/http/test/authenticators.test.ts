import { Layer } from "effect"
import { expect, expectTypeOf, it } from "vitest"
import {
  accessTokens,
  apiKeys,
  byFunction,
  named,
  type PrincipalOf,
  ProtectedResource,
} from "../src/index.ts"
import { fakeIssuer, ISSUER, RESOURCE } from "./fakeIssuer.ts"
import { bearer, call, serve } from "./serve.ts"

const METADATA_URL = "https://mcp.example/metadata"
const KEYS = new Map([
  ["reader", { principal: 7, scopes: ["read"] }],
  ["idle", { principal: 8, scopes: [] }],
])

async function start(layer: Layer.Layer<never, unknown> = Layer.empty) {
  const issuer = fakeIssuer()
  const authenticator = named({
    authenticators: {
      user: accessTokens({
        issuers: [ISSUER],
        audience: RESOURCE,
        fetch: issuer.fetch,
        principal: ({ tenant }) => (typeof tenant === "string" ? tenant : undefined),
      }),
      service: apiKeys({ header: "X-Api-Key", lookup: (key) => KEYS.get(key) }),
    },
    requires: [{ user: ["read"] }, { user: ["admin", "owner"] }, { service: ["read"] }],
  })
  expectTypeOf<PrincipalOf<typeof authenticator>>().toEqualTypeOf<string | number>()
  const { web } = await serve({ authenticator, layer })
  const outcomeOf = async (headers: Record<string, string>, tool = "whoami") => {
    const answer = await web({ headers: { authorization: undefined, ...headers }, body: call(tool) })
    return answer.json.result?.structuredContent ?? [answer.status, answer.headers["www-authenticate"]]
  }
  return { outcomeOf, token: async (claims: object) => bearer(await issuer.sign(claims)) }
}

it("admits by the alternative that matches, and refuses barely", async () => {
  const { outcomeOf, token } = await start()
  expect(await outcomeOf(await token({ tenant: "a" }))).toEqual({
    args: {},
    authenticator: "user",
    principal: "a",
  })
  expect(await outcomeOf(await token({ tenant: "a", scope: "admin owner" }))).toMatchObject({
    principal: "a",
  })
  expect(await outcomeOf({ "x-api-key": "reader" })).toEqual({
    args: {},
    authenticator: "service",
    principal: 7,
  })
  expect(await outcomeOf(await token({}))).toEqual([401, undefined])
  expect(await outcomeOf(await token({ tenant: "a", scope: "admin" }))).toEqual([403, undefined])
  expect(await outcomeOf({ "x-api-key": "unknown" })).toEqual([401, undefined])
})

it("with a protected resource, names a missing scope to a token and never to a key", async () => {
  const { outcomeOf, token } = await start(ProtectedResource.layerMetadataUrl(METADATA_URL))
  const pointer = `resource_metadata="${METADATA_URL}"`
  expect(await outcomeOf({})).toEqual([401, `Bearer ${pointer}`])
  expect(await outcomeOf(await token({ tenant: "a", scope: "" }))).toEqual([
    403,
    `Bearer error="insufficient_scope", scope="read", ${pointer}`,
  ])
  expect(await outcomeOf({ "x-api-key": "idle" })).toEqual([403, undefined])
  expect(await outcomeOf({ "x-api-key": "reader" }, "delete_order")).toEqual([403, undefined])
})

it.each([[[]], [[{}]], [[{ other: [] }]]])("refuses to start when it requires %j", (requires) =>
  expect(serve({ authenticator: named({ authenticators: {}, requires }) })).rejects.toThrow(/exactly one/),
)

it.each(["node", "web"] as const)("lets a function of the request decide, through %s", async (via) => {
  const server = await serve({
    authenticator: byFunction(({ url, headers }) => {
      const who = headers.get("x-who")
      if (who === "broken") throw new Error("a private cause")
      if (who === "noisy") return { refuse: 429, retryAfterSeconds: 9 }
      return who ? { binding: who, credential: new URL(url).search, scopes: ["read"] } : undefined
    }),
  })
  const as = (who?: string, tool = "get_order") =>
    server[via]({ path: "/mcp?a=1", headers: { "x-who": who }, body: call(tool) })
  expect((await as("guest")).json.result.structuredContent.secret).toBe("?a=1")
  expect([(await as()).status, (await as("guest", "delete_order")).status]).toEqual([401, 403])
  expect(await as("noisy")).toMatchObject({ status: 429, headers: { "retry-after": "9" } })
  expect(await as("broken")).toMatchObject({ status: 503, text: expect.not.stringContaining("private") })
  expect(server.defects).toEqual([new Error("a private cause")])
})
