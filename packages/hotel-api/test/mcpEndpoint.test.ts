import { connectClient } from "@countersign/testing"
import { Client, StreamableHTTPClientTransport, UnauthorizedError } from "@modelcontextprotocol/client"
import { Effect } from "effect"
import { SqlClient } from "effect/sql/SqlClient"
import { afterAll, expect, it, onTestFinished, vi } from "vitest"
import { startIssuer } from "../../testing/test/issuer.ts"
import { CALLBACK, signInState } from "../../testing/test/signInState.ts"
import { permissions } from "../src/index.ts"
import { mcpEndpoint } from "../src/mcpEndpoint.ts"
import { bearer, freshDatabase, now, startTestHotel } from "./hotel.ts"

const issuer = await startIssuer()
afterAll(issuer.close)
// The issuer grants the hotel's permissions as scopes.
vi.spyOn(issuer.provider.ResourceServer.prototype, "scopes", "get").mockReturnValue(new Set(permissions))
afterAll(() => void vi.restoreAllMocks())
const hotel = await startTestHotel({ now, issuer: issuer.url, databaseUrl: await freshDatabase() })
afterAll(hotel.close)

/** Follows the issuer's redirects as a browser would, up to the one that comes back to the client. */
async function callbackFrom(page: URL, cookie = ""): Promise<URLSearchParams> {
  if (page.href.startsWith(CALLBACK)) return page.searchParams
  const { headers } = await fetch(page, { redirect: "manual", headers: { cookie } })
  const set = headers.getSetCookie().map((one) => one.replace(/;.*/, "; "))
  return callbackFrom(new URL(headers.get("location") ?? "none:", page), set.join("") + cookie)
}

it("the official client signs in, steps up, and changes a booking as its user", async () => {
  const { kept, provider: authProvider } = signInState()
  const transport = () => new StreamableHTTPClientTransport(new URL(hotel.mcpUrl), { authProvider })
  const refused = transport()
  await expect(new Client({ name: "test", version: "1" }).connect(refused)).rejects.toThrow(UnauthorizedError)
  kept.page.searchParams.set("scope", "reservations:read") // The user grants less than was asked for.
  await refused.finishAuth(await callbackFrom(kept.page))

  const signedIn = transport()
  const { call, close } = await connectClient(signedIn, { answer: "accept" })
  onTestFinished(close)
  expect((await call("find_reservation", { query: "GC-1008" })).structured.count).toBe(1)
  const elsewhere = await call("find_reservation", { query: "GC", workspace_id: "ws_city" })
  expect(elsewhere.structured).toMatchObject({ code: "auth.forbidden" })

  const change = () => call("change_booking", { reservation_room_id: "rr_1008", adults: 1 })
  await expect(change()).rejects.toThrow(UnauthorizedError)
  expect(kept.page.searchParams.get("scope")).toContain("reservations:write")
  await signedIn.finishAuth(await callbackFrom(kept.page))
  expect((await change()).structured).toMatchObject({ applied: true, after: { adults: 1 } })

  const direct = await fetch(`${hotel.url}/api/v1/reservations`, {
    headers: bearer(kept.tokens?.access_token ?? ""),
  })
  expect(direct.status).toBe(401)
})

it.each(["session", "deviceSession", "unknown"] as const)("refuses a %s credential", async (kind) => {
  const credential = { ...hotel.credentials, unknown: "gc_test_unknown" }[kind]
  const { status, headers } = await fetch(hotel.mcpUrl, { method: "POST", headers: bearer(credential) })
  expect(status).toBe(401)
  expect(headers.get("www-authenticate")).toContain(
    `resource_metadata="${hotel.url}/.well-known/oauth-protected-resource/api/mcp"`,
  )
})

it("shares its key and its ledger with any endpoint on the same secret and database", async () => {
  const replica = mcpEndpoint(hotel, hotel.url, { now, issuer: issuer.url })
  onTestFinished(() => replica.close())
  const options = { token: hotel.credentials.apiKey, url: hotel.mcpUrl }
  const [first, second] = [await connectClient(hotel.mcpUrl, options), await connectClient(replica, options)]
  const cancel = { path: { id: "res_1009" } }
  const { confirmation_token } = (await first.call("reservations_cancel", cancel)).structured
  const confirmed = { ...cancel, confirmation_token }
  expect((await second.call("reservations_cancel", confirmed)).structured).toMatchObject({
    rooms: [{ status: "cancelled" }],
  })
  expect((await first.call("reservations_cancel", confirmed)).structured).toMatchObject({
    outcome: { state: "succeeded" },
  })

  const rows = SqlClient.use(
    (sql) => sql`select caller, state from countersign_confirmations where tool = 'reservations_cancel'`,
  )
  expect(await Effect.runPromise(Effect.provide(rows, hotel.layerSql))).toEqual([
    { caller: "cred_front_desk", state: "succeeded" },
  ])
})
