import { Effect } from "effect"
import { SqlClient } from "effect/sql"
import { describe, expect, it } from "vitest"
import { openHotel, type Principal } from "../src/index.ts"
import { bearer, client, freshDatabase, hotelForFile, idsOf, refusal } from "./hotel.ts"

const hotel = await hotelForFile(await freshDatabase())
const { credentials } = hotel
const as = (credential: string) => client(hotel, bearer(credential))
const call = as(credentials.apiKey)
const anonymous = client(hotel, {})
const manager = client(hotel, { cookie: `gc_session=${credentials.session}` })
const forbidden = refusal(403, "auth.forbidden")
const unauthenticated = refusal(401, "auth.unauthenticated")

interface Operation {
  operationId: string
  summary: string
  security: Array<object>
  parameters: Array<{ name: string }>
  "x-guestcraft-effect": string
  "x-guestcraft-permissions": Array<string>
}
const document: {
  paths: Record<string, Record<string, Operation>>
  components: { securitySchemes: object }
} = (await anonymous("GET /openapi.json")).body
const operations = Object.entries(document.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, operation]) => ({
    ...operation,
    route: `${method.toUpperCase()} ${path.replace("/api/v1", "").replace("{id}", "x_1")}`,
    schemes: operation.security.flatMap(Object.keys),
  })),
)

describe("the document", () => {
  it.each(operations)("declares what $operationId does, and the guard agrees", async (operation) => {
    expect(operation.operationId).toMatch(/^[a-z]\w+\.[a-z]\w+$/u)
    expect(operation.summary).not.toBe("")
    expect(["read", "create", "update", "transition", "delete"]).toContain(operation["x-guestcraft-effect"])
    expect(Object.keys(document.components.securitySchemes)).toEqual(
      expect.arrayContaining(operation.schemes),
    )
    const { route, schemes, "x-guestcraft-permissions": permissions } = operation
    expect((await anonymous(route)).status).toBe(schemes.length === 0 ? 200 : 401)
    const mayRead = schemes.includes("apiKey") && permissions.some((name) => name.endsWith(":read"))
    expect((await as(credentials.readOnlyApiKey)(route)).status === 403).toBe(schemes.length > 0 && !mayRead)
  })

  it("gives numbers in a query their type", () => {
    const parameters = operations.flatMap(({ parameters }) => parameters)
    expect(parameters.find(({ name }) => name === "limit")).toMatchObject({
      schema: { type: "integer", maximum: 100 },
    })
    // The pattern of a number that is documented as text.
    expect(JSON.stringify(parameters)).not.toContain("[Ee]")
  })

  it("declares the dry run and the headers", () => {
    const update = operations.find(({ operationId }) => operationId === "reservationRooms.update")
    expect(update?.parameters[1]).toMatchObject({ in: "query", schema: { type: "boolean" } })
    const names = update?.parameters.map(({ name }) => name)
    expect(names).toEqual(["id", "validate_only", "GuestCraft-Workspace-Id", "If-Match", "Idempotency-Key"])
  })
})

describe("credentials", () => {
  it("keep an API key in its workspace", async () => {
    expect(idsOf(await call("GET /properties"))).toEqual(["prop_harbour", "prop_lagoon"])
    expect(await call("GET /reservations/res_1011")).toMatchObject(refusal(404, "not_found"))
    expect(await call("GET /properties", undefined, { "guestcraft-workspace-id": "ws_city" })).toMatchObject(
      forbidden,
    )
  })

  it("keep an API key to its properties", async () => {
    const harbour = as(credentials.harbourApiKey)
    expect(idsOf(await harbour("GET /properties"))).toEqual(["prop_harbour"])
    expect(idsOf(await harbour("GET /reservations?q=GC-1010"))).toEqual([])
    for (const route of [
      "GET /folios/fol_1010",
      "GET /units?property_id=prop_lagoon",
      "POST /reservations/res_1010/cancel",
    ])
      expect(await harbour(route)).toMatchObject(forbidden)
  })

  it("make an organization token name its workspace", async () => {
    const organization = as(credentials.organizationToken)
    expect(idsOf(await organization("GET /workspaces"))).toEqual(["ws_city", "ws_coast"])
    expect(await organization("GET /properties")).toMatchObject(refusal(400, "workspace.required"))
    const inCity = await organization("GET /rates", undefined, { "guestcraft-workspace-id": "ws_city" })
    expect(inCity.body.data).toMatchObject([{ id: "rate_twin", currency: "JPY" }])
  })

  it("keep sessions and devices to their own operations", async () => {
    expect(idsOf(await as(credentials.deviceSession)("GET /housekeeping/tasks"))).toEqual(["unit_102"])
    expect(await as(credentials.deviceSession)("GET /units")).toMatchObject(forbidden)
    expect(await as(credentials.session)("GET /api-keys")).toMatchObject(unauthenticated)
    expect(idsOf(await manager("GET /api-keys"))).toHaveLength(3)
  })

  it("work from creation until revocation", async () => {
    const grant = { name: "Reader", permissions: ["properties:read"], property_ids: ["prop_lagoon"] }
    const { id, secret } = (await manager("POST /api-keys", grant)).body
    expect(idsOf(await as(secret)("GET /room-types"))).toEqual(["rt_cabin"])
    expect(await hotel.resolveCredential(secret)).toMatchObject({
      id,
      kind: "apiKey",
      workspaceIds: ["ws_coast"],
    })
    await manager(`POST /api-keys/${id}/revoke`)
    expect(await as(secret)("GET /room-types")).toMatchObject(unauthenticated)
    expect(await hotel.resolveCredential(secret)).toBeUndefined()
  })
})

describe("in process", () => {
  it("acts as a verified principal, within its grant, and for that call only", async () => {
    const principal: Principal = {
      id: "member_1",
      kind: "application",
      workspaceIds: ["ws_city"],
      permissions: ["properties:read", "api_keys:manage"],
      propertyIds: null,
    }
    const request = (path: string, headers = {}) => new Request(`${hotel.url}/api/v1${path}`, { headers })
    const send = hotel.fetchAs(principal)
    const properties = await send(request("/properties", bearer(credentials.apiKey)))
    expect(await properties.json()).toMatchObject({ data: [{ id: "prop_tower" }] })
    expect((await send(request("/guests"))).status).toBe(403)
    expect((await send(request("/api-keys"))).status).toBe(403)
    expect((await hotel.fetch(request("/properties"))).status).toBe(401)
  })

  it("shares its database, which holds no credential", async () => {
    const stored = Effect.flatMap(SqlClient.SqlClient, (sql) => sql`select * from credentials`)
    const text = JSON.stringify(await Effect.runPromise(Effect.provide(stored, hotel.layerSql)))
    expect(text).toContain("cred_front_desk")
    expect(text).not.toContain(credentials.apiKey.slice(8))
  })

  it("refuses a short secret", () => expect(openHotel({ secret: "short" })).rejects.toThrow("at least 32"))
})

it("pages through every item once", async () => {
  const seen: Array<Array<string>> = []
  for (let cursor: string | null = ""; cursor !== null;) {
    const page = await call(`GET /units?limit=4${cursor && `&cursor=${cursor}`}`)
    seen.push(idsOf(page))
    cursor = page.body.next_cursor
  }
  expect(seen.map(({ length }) => length)).toEqual([4, 4, 4])
  expect(seen.flat()).toEqual(idsOf(await call("GET /units")))
})

describe("problem bodies", () => {
  it("name every wrong field", async () => {
    const { headers, body } = await call("POST /guests", { name: "a\0b", email: "nowhere" })
    expect(headers.get("content-type")).toBe("application/problem+json")
    expect(body).toMatchObject({
      status: 422,
      code: "request.invalid",
      errors: [{ field: "name" }, { field: "email" }],
    })
    expect(body.request_id).toMatch(/^req_/u)
  })

  it.each([
    ["/units?cursor=nonsense", "cursor"],
    ["/units?limit=101", "limit"],
    ["/units?staus=dirty", "staus"],
    ["/units/101", "id"],
    ["/reservations?arrival_date=2030-02-30", "arrival_date"],
    [
      "/availability?property_id=prop_harbour&arrival_date=2030-07-02&departure_date=2030-07-01",
      "departure_date",
    ],
  ])("refuse %s", async (path, field) => {
    expect((await call(`GET ${path}`)).body).toMatchObject({ status: 422, errors: [{ field }] })
  })

  it("cover unknown routes and bodies that cannot be read", async () => {
    expect(await call("GET /nothing")).toMatchObject(refusal(404, "route.not_found"))
    expect(await call("POST /guests")).toMatchObject(refusal(422, "request.invalid"))
    const text = await call("POST /guests", {}, { "content-type": "text/plain" })
    expect(text).toMatchObject(refusal(415, "request.unsupported_media_type"))
    expect(await call("POST /guests", "x".repeat(2 ** 20))).toMatchObject(refusal(413, "request.too_large"))
  })
})

it("reads a body that is sent in chunks", async () => {
  const response = await fetch(`${hotel.url}/api/v1/guests`, {
    method: "POST",
    headers: { ...bearer(credentials.apiKey), "content-type": "application/json" },
    body: new Blob([JSON.stringify({ name: "Guest 30", email: "guest30@example.com" })]).stream(),
    duplex: "half",
  })
  expect(await response.json()).toMatchObject({ name: "Guest 30" })
})
