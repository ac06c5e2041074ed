import { describe, expect, it, onTestFinished } from "vitest"
import {
  createGuestCraftMcpHandler,
  createGuestCraftMcpServers,
  type GuestCraftHandlerOptions,
  memoryConfirmationLedger,
} from "../src/index.ts"
import { apiKey, assistantAt, baseUrl, connected, documentWith, fakeInstance } from "./instance.ts"

const header = (name: string) => (request: Request) => request.headers.get(name)

describe("the document", () => {
  it.each([
    ["/api/v1/", [{ url: "/" }]],
    ["/api/v1/", [{ url: "https://elsewhere.example" }]],
    ["/v1/", [{ url: "/api" }]],
    ["/", [{ url: "https://elsewhere.example/api/v1" }]],
    ["/", undefined],
  ])("may have paths under %s and the servers %j", async (prefix, servers) => {
    const document = documentWith((text) =>
      text
        .replaceAll('"/api/v1/', `"${prefix}`)
        .replaceAll('"get":{', `"servers":${JSON.stringify(servers ?? [])},"get":{`),
    )
    const instance = fakeInstance({}, { ...document, servers })
    const { client } = await assistantAt(instance, { baseUrl: `${baseUrl}/hotel/` })
    const { resourceTemplates } = await client.listResourceTemplates()
    expect(resourceTemplates.map(({ uriTemplate }) => uriTemplate)).toContain(
      "guestcraft://v1/properties/{id}",
    )
    await client.readResource({ uri: "guestcraft://v1/properties/prop_1" })
    expect(instance.requests.map(({ url, headers }) => [url, headers.get("authorization")])).toEqual([
      [`${baseUrl}/hotel/api/v1/openapi.json`, null],
      [`${baseUrl}/hotel/api/v1/properties/prop_1`, `Bearer ${apiKey}`],
    ])
  })

  it("is read with the credential only when it is not public", async () => {
    const instance = fakeInstance({
      "/openapi.json": ({ headers }) =>
        headers.has("authorization") ? documentWith() : new Response(null, { status: 401 }),
    })
    expect((await (await assistantAt(instance)).call("room_status")).isError).toBe(false)
    expect(instance.requests.slice(0, 2).map(header("authorization"))).toEqual([null, `Bearer ${apiKey}`])
  })

  it("is read again after a failure", async () => {
    let up = false
    const instance = fakeInstance({
      "/openapi.json": () => (up ? documentWith() : new Response(null, { status: 500 })),
    })
    const { client, call } = await assistantAt(instance)
    await expect(client.listTools()).rejects.toThrow("answered 500")
    up = true
    expect((await call("room_status")).isError).toBe(false)
  })

  it("lists a composed tool only with its operations, and change_booking only with a dry run", async () => {
    const older = documentWith((text) =>
      text.replaceAll("validate_only", "other").replace("folios.get", "bills.get"),
    )
    const { client } = await assistantAt(fakeInstance({}, older), { listing: "search" })
    expect((await client.listTools()).tools.map(({ name }) => name).slice(8)).toEqual([
      "availability_and_quotes",
      "find_reservation",
      "check_in_readiness",
      "room_status",
    ])
  })
})

it.each([
  [{ baseUrl: "hotel.example", apiKey }, "baseUrl must be the instance's http or https URL"],
  [{ baseUrl: `${baseUrl}/api/v1/`, apiKey }, `without /api/v1: ${baseUrl}`],
  [{ baseUrl }, "exactly one"],
  [{ baseUrl, apiKey, organizationToken: "gc_org_a" }, "exactly one"],
  [{ baseUrl, apiKey: "gc_org_a" }, "goes in organizationToken"],
  [{ baseUrl, organizationToken: apiKey }, "goes in apiKey"],
  [{ baseUrl, apiKey, workspaceId: "coast" }, "workspaceId must be ws_"],
  [{ baseUrl, apiKey, assumptions: { operations: { "unit.list": "a" } as object } }, "units.list"],
])("refuses the settings %j", (options, message) => {
  expect(() => createGuestCraftMcpServers({ ...options, fetch: fakeInstance().fetch })).toThrow(message)
})

describe("the handler", () => {
  function handlerWith(options: Partial<GuestCraftHandlerOptions> = {}) {
    const instance = fakeInstance()
    const handler = createGuestCraftMcpHandler({ baseUrl, fetch: instance.fetch, ...options })
    onTestFinished(() => handler.close())
    const post = (headers: Record<string, string>, name = "room_status") =>
      handler.fetch(
        new Request("http://localhost/mcp", {
          method: "POST",
          headers: {
            "content-type": "application/json",
            accept: "application/json, text/event-stream",
            ...headers,
          },
          body: JSON.stringify({
            jsonrpc: "2.0",
            id: 1,
            method: "tools/call",
            params: { name, arguments: {} },
          }),
        }),
      )
    return { ...instance, handler, post }
  }

  it.each(["", "Bearer nonsense", "Bearer gc_dev_a", "Bearer gc_live_"])(
    "answers %j with 401",
    async (authorization) => {
      const { status, headers } = await handlerWith().post({ authorization })
      expect([status, headers.get("www-authenticate")]).toEqual([401, "Bearer"])
    },
  )

  it("sends no workspace that is empty or malformed", async () => {
    const { handler, requests, post } = handlerWith()
    const { call } = await connected(handler, {
      token: apiKey,
      headers: { "GuestCraft-Workspace-Id": "ws_a" },
    })
    for (const name of ["units_list", "room_status"])
      for (const workspace_id of ["", "coast"])
        expect((await call(name, { workspace_id })).text).toMatch(/- workspace_id .*ws_/)
    expect(
      (await post({ authorization: `Bearer ${apiKey}`, "guestcraft-workspace-id": "coast" })).status,
    ).toBe(400)
    expect(requests.filter(({ url }) => !url.endsWith("/openapi.json"))).toEqual([])
  })

  it("confirms a call for one workspace only, whether that was named or the default", async () => {
    const { handler, requests } = handlerWith({ confirmations: { ledger: memoryConfirmationLedger() } })
    const inWorkspace = (id: string) =>
      connected(handler, { token: "gc_org_a", headers: { "GuestCraft-Workspace-Id": id } })
    const [coast, city] = [await inWorkspace("ws_coast"), await inWorkspace("ws_city")]
    const path = { id: "gst_1" }
    const { confirmation_token } = (await coast.call("guests_delete", { path })).structured
    const moved = await city.call("guests_delete", { path, confirmation_token })
    expect(moved.structured.code).toBe("invalid_confirmation")
    await city.call("guests_delete", { path, confirmation_token, workspace_id: "ws_coast" })
    expect(
      requests.filter(({ method }) => method === "DELETE").map(header("guestcraft-workspace-id")),
    ).toEqual(["ws_coast"])
  })

  it.each([
    ["units_list", "properties:read housekeeping:read"],
    ["check_out_readiness", "properties:read reservations:read"],
  ])("names the permissions that %s lacks, before it runs", async (name, scope) => {
    const { post, requests } = handlerWith({ authenticate: () => ({ binding: "member", scopes: [] }) })
    const { status, headers } = await post({}, name)
    expect([status, headers.get("www-authenticate")]).toEqual([
      403,
      `Bearer error="insufficient_scope", scope="${scope}"`,
    ])
    expect(requests).toHaveLength(1)
  })

  it("points a refused caller to the metadata, or tells them to wait", async () => {
    const resourceMetadataUrl = `${baseUrl}/.well-known/oauth-protected-resource`
    const { post } = handlerWith({
      resourceMetadataUrl,
      authenticate: ({ headers }) => (headers.has("busy") ? { refuse: 429 } : undefined),
    })
    expect((await post({})).headers.get("www-authenticate")).toBe(
      `Bearer resource_metadata="${resourceMetadataUrl}"`,
    )
    expect((await post({ busy: "1" })).status).toBe(429)
  })

  it("lets an allowed origin send a workspace, and no other origin in", async () => {
    const origin = "https://app.example"
    const { handler, post } = handlerWith({ allowedOrigins: [origin] })
    const asked = {
      origin,
      "access-control-request-method": "POST",
      "access-control-request-headers": "guestcraft-workspace-id",
    }
    const { headers } = await handler.fetch(
      new Request("http://localhost/mcp", { method: "OPTIONS", headers: asked }),
    )
    expect(headers.get("access-control-allow-headers")).toContain("guestcraft-workspace-id")
    expect((await post({ origin: "https://other.example", authorization: `Bearer ${apiKey}` })).status).toBe(
      403,
    )
  })
})
