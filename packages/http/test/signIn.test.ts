import { randomBytes } from "node:crypto"
import { Ledger, layerMemoryLedger, Sealer } from "@countersign/core"
import { Client, StreamableHTTPClientTransport, UnauthorizedError } from "@modelcontextprotocol/client"
import { Effect, Layer } from "effect"
import { decodeJwt } from "jose"
import { expect, it, onTestFinished } from "vitest"
import { INFO, MODERN } from "../../mcp/test/http/shop.ts"
import { ACCOUNT, MACHINE_CLIENT, SERVER_CLIENT, startIssuer } from "../../testing/test/issuer.ts"
import { CALLBACK, signInState } from "../../testing/test/signInState.ts"
import { ProtectedResource } from "../src/index.ts"
import { layerOAuth, bearer, call, serve } from "./serve.ts"

const RESOURCE = "https://mcp.example/mcp"

/** Follows the issuer's redirects as a browser would, up to the one that comes back to the client. */
async function callbackFrom(page: URL | undefined, cookies: Array<string> = []): Promise<URLSearchParams> {
  if (!page) throw new Error("The sign-in stopped short of the callback.")
  if (page.href.startsWith(CALLBACK)) return page.searchParams
  const { headers } = await fetch(page, { redirect: "manual", headers: { cookie: cookies.join("; ") } })
  const location = headers.get("location")
  const set = headers.getSetCookie().map((cookie) => cookie.replace(/;.*/, ""))
  return callbackFrom(location ? new URL(location, page) : undefined, [...set, ...cookies])
}

it("the official client signs in, steps up, and confirms a write across two replicas", async () => {
  const issuer = await startIssuer()
  onTestFinished(issuer.close)
  const ledger = await Effect.runPromise(
    Effect.provide(
      Ledger.useSync((one) => one),
      layerMemoryLedger(),
    ),
  )
  const shared = Layer.mergeAll(
    Layer.succeed(Ledger, { ...ledger, sharing: { kind: "replicas" } }),
    Sealer.layerKeys([randomBytes(32)]),
    ProtectedResource.layerSingle({ resource: RESOURCE, issuers: [issuer.url], scopes: ["read"] }),
  )
  const replica = () => {
    const oauth = layerOAuth({
      issuers: [{ url: issuer.url, client: SERVER_CLIENT }],
      upstream: { exchange: { audience: "https://api.example" } },
    })
    return serve({ layer: Layer.merge(shared, oauth) })
  }
  const [first, second] = [await replica(), await replica()]

  // The balancer sends the half that answers a question to the second replica, and all else to the first.
  let confirming: RequestInit | undefined
  const balanced = (url: string | URL, init?: RequestInit) => {
    const resumes = typeof init?.body === "string" && init.body.includes("requestState")
    if (resumes) confirming = { ...init, signal: null }
    return fetch(
      String(url).replace("https://mcp.example", `http://127.0.0.1:${(resumes ? second : first).port}`),
      init,
    )
  }
  const { kept, provider } = signInState()
  const transport = () =>
    new StreamableHTTPClientTransport(new URL(RESOURCE), { authProvider: provider, fetch: balanced })
  const newClient = () =>
    new Client(INFO, { capabilities: { elicitation: {} }, versionNegotiation: { mode: { pin: MODERN } } })

  const refused = transport()
  await expect(newClient().connect(refused)).rejects.toThrow(UnauthorizedError)
  expect(Object.fromEntries(kept.page.searchParams)).toMatchObject({
    resource: RESOURCE,
    code_challenge_method: "S256",
  })
  await refused.finishAuth(await callbackFrom(kept.page))

  const [client, signedIn] = [newClient(), transport()]
  client.setRequestHandler("elicitation/create", () => ({ action: "accept", content: { confirm: true } }))
  await client.connect(signedIn)
  onTestFinished(() => client.close())
  const { secret } = (await client.callTool({ name: "get_order" })).structuredContent as { secret: string }
  expect(decodeJwt(secret)).toMatchObject({ sub: ACCOUNT, aud: "https://api.example" })

  const remove = () => client.callTool({ name: "delete_order", arguments: { id: 7 } })
  await expect(remove()).rejects.toThrow(UnauthorizedError)
  expect(kept.page.searchParams.get("scope")?.split(" ")).toEqual(expect.arrayContaining(["read", "write"]))
  await signedIn.finishAuth(await callbackFrom(kept.page))
  expect((await remove()).isError).toBeUndefined()

  const replay = await (await fetch(first.url, confirming)).json()
  expect(replay).toMatchObject({ result: { structuredContent: { outcome: { state: "succeeded" } } } })
  expect([first.deleted, second.deleted]).toEqual([[], [{ id: 7 }]])
})

it("introspects an opaque token at a real issuer", async () => {
  const issuer = await startIssuer("opaque")
  onTestFinished(issuer.close)
  const { node } = await serve({
    layer: Layer.merge(
      layerOAuth({ issuers: [{ url: issuer.url, client: SERVER_CLIENT }] }),
      ProtectedResource.layerSingle({ resource: RESOURCE, issuers: [issuer.url] }),
    ),
  })
  const statusFor = async (resource: string, tool: string) => {
    const { clientId: client_id, clientSecret: client_secret } = MACHINE_CLIENT
    const body = new URLSearchParams({
      grant_type: "client_credentials",
      scope: "read",
      resource,
      client_id,
      client_secret,
    })
    const { access_token } = (await (
      await fetch(`${issuer.url}/token`, { method: "POST", body })
    ).json()) as { access_token: string }
    expect(access_token).not.toContain(".")
    return (await node({ headers: bearer(access_token), body: call(tool) })).status
  }
  expect(await statusFor(RESOURCE, "get_order")).toBe(200)
  expect(await statusFor(RESOURCE, "delete_order")).toBe(403)
  expect(await statusFor("https://other.example", "get_order")).toBe(401)
})
