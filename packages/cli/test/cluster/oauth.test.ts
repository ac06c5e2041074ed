import { decodeJwt } from "jose"
import { expect, it, onTestFinished } from "vitest"
import { writeFiles } from "../../../openapi/test/support.ts"
import { execute } from "../../../postgres/test/databases.ts"
import { MACHINE_CLIENT, SERVER_CLIENT, startIssuer } from "../../../testing/test/issuer.ts"
import { DOCUMENT, refundOf } from "../../scripts/faultRun/CountingApi.ts"
import { countersign } from "../support.ts"
import { hasDatabase, httpClient, previewed, replica, sharedLedger, shop } from "./support.ts"

const [NORTH, SOUTH, GONE] = ["north.example", "south.example", "gone.example"]
const API = "https://api.example"
const CLIENT = {
  COUNTERSIGN_EXCHANGE_CLIENT_ID: SERVER_CLIENT.id,
  COUNTERSIGN_EXCHANGE_CLIENT_SECRET: SERVER_CLIENT.secret,
}
const RULES = ["--permission", "list_orders=read", "--permission", "refund=write"]

async function issuing(format?: "opaque") {
  const issuer = await startIssuer(format)
  onTestFinished(issuer.close)
  async function tokenFor(host: string, scope: string): Promise<string> {
    const { clientId, clientSecret } = MACHINE_CLIENT
    const response = await fetch(`${issuer.url}/token`, {
      method: "POST",
      headers: { authorization: `Basic ${btoa(`${clientId}:${encodeURIComponent(clientSecret)}`)}` },
      body: new URLSearchParams({ grant_type: "client_credentials", resource: `https://${host}/mcp`, scope }),
    })
    return JSON.parse(await response.text()).access_token
  }
  return { url: issuer.url, tokenFor }
}

const forwarded = (host: string) => ({ "x-forwarded-host": host, "x-forwarded-proto": "https" })

it.skipIf(!hasDatabase)(
  "serves the tenants of a query on two replicas, with a real issuer's tokens",
  async () => {
    const [issuer, { api, flags }, shared] = [await issuing(), await shop(), await sharedLedger()]
    await execute(
      shared.COUNTERSIGN_DATABASE_URL,
      `create table tenants as select * from (values ('${NORTH}', true), ('${SOUTH}', true), ('${GONE}', false)) as given (domain, active)`,
    )
    const oauth = [
      ["--issuer", issuer.url, "--exchange-audience", API, "--trust-proxy", "127.0.0.1"],
      ["--served-hosts-query", "select active from tenants where domain = $1"],
      ["--scope-implies", "write=read", ...RULES],
    ].flat()
    const start = () => replica([...flags, ...oauth], { ...shared, ...CLIENT })
    const [first, second] = await Promise.all([start(), start()])
    const at = (host: string, token: string, { url } = first) =>
      httpClient(url, { ...forwarded(host), authorization: `Bearer ${token}` })
    const metadataOf = (host: string) =>
      fetch(new URL("/.well-known/oauth-protected-resource/mcp", first.url), { headers: forwarded(host) })

    expect(await (await metadataOf(NORTH)).json()).toMatchObject({
      resource: `https://${NORTH}/mcp`,
      authorization_servers: [issuer.url],
    })
    expect([(await metadataOf(GONE)).status, (await metadataOf("nobody.example")).status]).toEqual([404, 404])
    const token = await issuer.tokenFor(NORTH, "write")
    expect((await at(SOUTH, token).post("tools/list", {})).status).toBe(401)
    expect((await at(GONE, await issuer.tokenFor(GONE, "write")).post("tools/list", {})).status).toBe(401)

    const reader = at(NORTH, await issuer.tokenFor(NORTH, "read"))
    const { status, headers } = await reader.post("tools/call", { name: "refund", arguments: refundOf(1) })
    expect([status, headers["www-authenticate"]]).toEqual([
      403,
      expect.stringMatching(/insufficient_scope.*write/),
    ])
    expect((await at(NORTH, token).call("list_orders", {})).structuredContent).toMatchObject({ done: true })

    const confirmed = await previewed(at(NORTH, token), 1)
    const neighbour = at(SOUTH, await issuer.tokenFor(SOUTH, "write"), second)
    expect((await neighbour.call("refund", confirmed)).structuredContent?.code).toBe("invalid_confirmation")
    const renewed = at(NORTH, await issuer.tokenFor(NORTH, "write"), second)
    expect((await renewed.call("refund", confirmed)).structuredContent).toMatchObject({ done: true })
    expect((await at(NORTH, token).call("refund", confirmed)).structuredContent?.outcome?.state).toBe(
      "succeeded",
    )

    const exchanged = { aud: API, sub: MACHINE_CLIENT.clientId }
    expect(api.arrivals.map((one) => decodeJwt(one.headers.authorization?.slice(7) ?? ""))).toMatchObject([
      exchanged,
      exchanged,
    ])
    await Promise.all([first.stop(), second.stop()])
    expect(first.log()).toContainEqual(
      expect.objectContaining({ reason: "insufficient_scope", requestId: headers["x-request-id"] }),
    )
    expect(JSON.stringify([first.log(), second.log()])).not.toMatch(/eyJ|s3cret/)
  },
)

it("introspects an opaque token, and calls the API with a service credential", async () => {
  const [issuer, { api, flags }] = [await issuing("opaque"), await shop()]
  const oauth = [
    "--issuer",
    issuer.url,
    "--resource",
    `https://${NORTH}/mcp`,
    "--service-credential",
    ...RULES,
  ]
  const { url } = await replica([...flags, ...oauth], { ...CLIENT, COUNTERSIGN_TOKEN: "service-key" })
  const holderOf = async (host: string) =>
    httpClient(url, { authorization: `Bearer ${await issuer.tokenFor(host, "read")}` })
  expect((await (await holderOf(SOUTH)).post("tools/list", {})).status).toBe(401)
  await (await holderOf(NORTH)).call("list_orders", {})
  expect(api.arrivals).toMatchObject([{ headers: { authorization: "Bearer service-key" } }])
})

it("exchanges a caller's token for each of several APIs, and calls another with the server's own", async () => {
  const [issuer, first, second] = [await issuing(), await shop(), await shop()]
  const apiAt = ({ api }: typeof first) => ({ openapi: "orders.json", "base-url": api.url })
  const configWith = (other: object) =>
    writeFiles({
      "countersign.yaml": {
        apis: { north: { ...apiAt(first), "exchange-audience": API }, south: { ...apiAt(second), ...other } },
        rules: [{ match: "list_orders", permissions: ["read"] }],
      },
      "orders.json": DOCUMENT,
    })
  const oauth = ["--issuer", issuer.url, "--resource", `https://${NORTH}/mcp`]
  const env = { ...CLIENT, COUNTERSIGN_TOKEN_SOUTH: "the-servers-own" }
  const { url } = await replica(["--config", configWith({ "service-credential": true }), ...oauth], env)
  const token = await issuer.tokenFor(NORTH, "read")
  const { call } = httpClient(url, { authorization: `Bearer ${token}` })
  await Promise.all([call("north_list_orders", {}), call("south_list_orders", {})])
  const [atNorth, atSouth] = [first, second].map(
    ({ api }) => api.arrivals[0]?.headers.authorization?.slice(7) ?? "",
  )
  expect([decodeJwt(atNorth ?? "").aud, atSouth]).toEqual([API, "the-servers-own"])

  const twins = ["serve", "--http", "--config", configWith({ "exchange-audience": API })]
  expect((await countersign([...twins, ...oauth], { env: CLIENT })).stderr).toContain(
    "Two APIs ask for the same token",
  )
  expect((await countersign(twins)).stderr).toContain("would go to every API")
})
