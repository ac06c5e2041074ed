import { spawn } from "node:child_process"
import { randomBytes } from "node:crypto"
import { once } from "node:events"
import { createInterface } from "node:readline"
import { addDays, type RunningHotel } from "@countersign/hotel-api"
import { type ClientOptions, connectClient, type TestClient } from "@countersign/testing"
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio"
import { afterAll, expect, it, onTestFinished } from "vitest"
import { freshDatabase, startTestHotel } from "../../hotel-api/test/hotel.ts"
import { BIN } from "./support.ts"

const databaseUrl = await freshDatabase()
const hotel = await startTestHotel({ databaseUrl })
afterAll(hotel.close)

const ledger = databaseUrl && {
  COUNTERSIGN_DATABASE_URL: databaseUrl,
  COUNTERSIGN_SEAL_KEYS: randomBytes(32).toString("base64"),
}
const env = { GUESTCRAFT_BASE_URL: hotel.url, ...ledger }
const asOrganization = ({ credentials }: RunningHotel) => ({
  token: credentials.organizationToken,
  headers: { "GuestCraft-Workspace-Id": "ws_coast" },
})

const WAYS = {
  stdio(options: ClientOptions) {
    const caller = {
      GUESTCRAFT_ORGANIZATION_TOKEN: hotel.credentials.organizationToken,
      GUESTCRAFT_WORKSPACE_ID: "ws_coast",
    }
    const server = { command: process.execPath, args: [BIN, "guestcraft"], env: { ...env, ...caller } }
    return connectClient(new StdioClientTransport({ ...server, stderr: "ignore" }), options)
  },
  async "--http"(options: ClientOptions) {
    const server = spawn(process.execPath, [BIN, "guestcraft", "--http", "--port", "0"], { env })
    onTestFinished(async () => {
      if (server.kill()) await once(server, "exit")
    })
    for await (const line of createInterface(server.stderr)) {
      const { url } = JSON.parse(line)
      if (url) return connectClient(url, { ...options, ...asOrganization(hotel) })
    }
    throw new Error("The server ended before it listened.")
  },
  "/api/mcp": (options: ClientOptions) =>
    connectClient(hotel.mcpUrl, { ...options, ...asOrganization(hotel) }),
}

const property_id = "prop_harbour"

/** A guest walks in, stays longer, pays and leaves. The hotel ends as it began, but for its books. */
async function day({ call, confirm }: TestClient, name: string): Promise<void> {
  const done = async (tool: string, args: Parameters<typeof call>[1]) => {
    const { isError, text } = await confirm(tool, args)
    expect(isError, text).toBe(false)
    return JSON.parse(text)
  }
  const morning = async () => (await done("check_in_readiness", { property_id })).properties[0]
  const { today, arrivals } = await morning()
  expect(arrivals).toMatchObject(
    [[], ["unit_dirty"], ["no_unit_assigned"], ["unit_occupied"]].map((blockers) => ({ blockers })),
  )
  expect((await done("check_out_readiness", { property_id })).properties[0].departures).toMatchObject([
    { guest_name: "Guest 05", ready: true },
    { guest_name: "Guest 06", ready: false, balance: "180.00 EUR" },
  ])

  const stay = { arrival_date: today, departure_date: addDays(today, 1), adults: 2 }
  expect(
    (await done("availability_and_quotes", { ...stay, property_id })).properties[0].room_types,
  ).toMatchObject([
    { name: "Double" },
    { name: "Family", quote: { total: "180.00 EUR" } },
    { name: "Suite", quote_refused: { code: "rate.minimum_stay" } },
  ])
  const guest = await done("guests_create", { body: { name, email: "walk-in@example.com" } })
  await done("reservations_create", {
    body: { property_id, guest_id: guest.id, rooms: [{ ...stay, room_type_id: "rt_family" }] },
  })
  const [{ id, folio_id }] = (await done("find_reservation", { query: name })).reservations[0].rooms

  const tooMany = await call("change_booking", { reservation_room_id: id, adults: 9 })
  expect(tooMany).toMatchObject({
    isError: true,
    structured: { status: 422, errors: [{ field: "adults" }] },
  })
  expect(tooMany.text).toContain("The dry run did not pass")
  const change = { reservation_room_id: id, departure_date: addDays(today, 2), unit_id: "unit_202" }
  expect(await done("change_booking", change)).toMatchObject({
    applied: true,
    price_difference_minor: 18000,
    version: 2,
  })
  expect((await morning()).arrivals).toContainEqual(expect.objectContaining({ id, ready: true }))

  await done("reservation_rooms_check_in", { path: { id } })
  expect((await done("room_status", { property_id })).counts).toEqual({
    total: 10,
    occupied: 4,
    clean: 8,
    dirty: 1,
    out_of_order: 1,
  })
  const owing = await confirm("reservation_rooms_check_out", { path: { id } })
  expect(owing).toMatchObject({ isError: true, structured: { code: "folio.balance_due" } })
  await done("payments_create", { path: { id: folio_id }, body: { amount_minor: 36000, method: "card" } })
  await done("reservation_rooms_check_out", { path: { id } })
  await done("housekeeping_set_status", { path: { id: "unit_202" }, body: { status: "clean" } })

  expect((await call("reports_arrivals", { query: { property_id, from: today, to: today } })).text).toContain(
    name,
  )
  expect((await done("room_status", { workspace_id: "ws_city" })).counts.total).toBe(2)
}

it.each(
  Object.entries(WAYS).flatMap(([way, connect]) =>
    (["2025", "2026"] as const).map((era) => ({ way, era, connect })),
  ),
)("a day at the front desk over $way, in $era", async ({ way, era, connect }) => {
  const assistant = await connect({ era, answer: "accept" })
  onTestFinished(assistant.close)
  await day(assistant, `Guest ${way} ${era}`)
  const { contents } = await assistant.client.readResource({ uri: "guestcraft://v1/properties/prop_harbour" })
  expect(contents).toMatchObject([{ text: expect.stringContaining("Europe/Lisbon") }])
  // A stateless 2025 request cannot be asked anything, so it is confirmed by token.
  const asked = era === "2026" || way === "stdio"
  expect(assistant.questions.filter((one) => one.includes("rises by 180.00 EUR"))).toHaveLength(asked ? 1 : 0)
})

it("does not apply a confirmed price to a booking that has changed since", async () => {
  const { call, confirm } = await WAYS["/api/mcp"]({})
  const change = { reservation_room_id: "rr_1008", room_type_id: "rt_family" }
  const { confirmation_token } = (await call("change_booking", change)).structured
  await confirm("change_booking", { reservation_room_id: "rr_1008", adults: 1 })
  expect(await call("change_booking", { ...change, confirmation_token })).toMatchObject({
    isError: true,
    structured: { status: 412 },
  })
})

it("gives a key no more than it holds", async () => {
  const reader = await connectClient(hotel.mcpUrl, { token: hotel.credentials.readOnlyApiKey })
  const refused = await reader.call("change_booking", { reservation_room_id: "rr_1008", adults: 2 })
  expect(refused).toMatchObject({ isError: true, structured: { code: "auth.forbidden" } })
  const harbour = await connectClient(hotel.mcpUrl, { token: hotel.credentials.harbourApiKey })
  const { structured } = await harbour.call("check_in_readiness", { property_id: "prop_lagoon" })
  expect(structured).toMatchObject({ code: "unknown_property", properties: [{ id: property_id }] })
})
