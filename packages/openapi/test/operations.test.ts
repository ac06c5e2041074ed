import type { JsonObject } from "@countersign/core"
import fc from "fast-check"
import { describe, expect, it } from "vitest"
import { uniqueNames } from "../src/model/names.ts"
import { catalogOf, documentOf, INTEGER, jsonBody, parameter, serve } from "./support.ts"

describe("effects", () => {
  it.each<[string, JsonObject, string, JsonObject]>([
    ["GET /t", {}, "read", { readOnlyHint: true, idempotentHint: true }],
    ["POST /t", { "x-effect": "read" }, "read", { readOnlyHint: true, idempotentHint: true }],
    [
      "POST /t",
      { "x-effect": "create" },
      "create",
      { readOnlyHint: false, destructiveHint: false, idempotentHint: false },
    ],
    [
      "PUT /t",
      { "x-effect": "create" },
      "create",
      { readOnlyHint: false, destructiveHint: false, idempotentHint: true },
    ],
    [
      "POST /t",
      { "x-effect": "transition" },
      "transition",
      { readOnlyHint: false, destructiveHint: true, idempotentHint: false },
    ],
    ["DELETE /t", {}, "undeclared", { readOnlyHint: false, destructiveHint: true, idempotentHint: true }],
    [
      "GET /t",
      { "x-effect": "Read" },
      "undeclared",
      { readOnlyHint: false, destructiveHint: true, idempotentHint: false },
    ],
  ])("%s %j is %s", (route, operation, effect, annotations) => {
    const [tool] = catalogOf({ [route]: { ...operation, summary: "Sum", description: "More." } }).tools
    const warning =
      effect === "read"
        ? ""
        : effect === "create"
          ? "Writes data.\n\n"
          : "Writes data, and may not be reversible.\n\n"
    expect([tool?.effect, tool?.annotations, tool?.title, tool?.description]).toEqual([
      effect,
      annotations,
      "Sum",
      `${warning}Sum\n\nMore.\n\n${route}`,
    ])
  })

  it.each<[string, JsonObject, boolean]>([
    ["/t", { "x-kubernetes-action": "connect" }, true],
    ["/#Action=DeleteQueue", {}, true],
    ["/#Action=DescribeQueues", {}, false],
    ["/t", { operationId: "revokeToken" }, true],
    ["/t", { operationId: "Users_Delete" }, true],
    ["/users/{id}/delete", { operationId: "getUsersDelete" }, true],
    ["/t", { operationId: "getDeletedUsers" }, false],
    ["/settings", { operationId: "settings.list" }, false],
    ["/pki/crl/rotate", { operationId: "pki-rotate-crl" }, true],
    ["/pki/crl", { operationId: "pki-rotate-crl" }, true],
    ["/t", { operationId: "user_remove_from_list" }, true],
    ["/t", { operationId: "cacheFlush" }, true],
    ["/cache/force-flush", { operationId: "cache" }, true],
    ["/keys/{id}/rotate", { operationId: "getKeysByIdRotate" }, true],
    ["/keys/{id}/rotate", { operationId: "keys__id__rotate_get" }, true],
    ["/vms/{id}/stop", { operationId: "vm" }, true],
    ["/t?_method=DELETE", {}, true],
    ["/merge_requests/{id}", { operationId: "get_merge_request" }, false],
    ["/update-jobs", { operationId: "list_update_jobs" }, false],
    ["/pulls/{id}/merge", { operationId: "repoPullRequestIsMerged" }, false],
    ["/repo/merge_base", { operationId: "repo_merge_base" }, false],
    ["/vm/reboot-status", { operationId: "vm_reboot_status" }, false],
    ["/keys/rotate/config", { operationId: "keys-read-rotate-configuration" }, false],
    ["/stop/{id}", { operationId: "bus_stop" }, false],
  ])("GET %s %j is guessed to act: %s", (path, operation, acts) => {
    expect(catalogOf({ [`GET ${path}`]: operation }).tools[0]?.confirmed).toBe(acts)
  })
})

describe("names", () => {
  const named = (id: string, path = `/${id}`) => ({ id, method: "GET", path })

  it("are snake case, and shortened so that both ends stay", () => {
    const ids = [
      "reservationRooms.checkIn",
      "getHTTPStatus2",
      "créer",
      "列表",
      "call_read",
      "listEveryArchivedMaintenanceReportOfTheWarehouseByWeek",
    ]
    expect(
      uniqueNames(
        ids.map((id) => named(id, "/p")),
        46,
        ["call_read"],
      ),
    ).toEqual([
      "reservation_rooms_check_in",
      "get_http_status2",
      "creer",
      "get_p",
      expect.stringMatching(/^call_read_[0-9a-f]{6}$/),
      expect.stringMatching(/^list_every_archi_maint_repor_wareh_week_[0-9a-f]{6}$/),
    ])
  })

  it("are unique, and never pass to an operation that is added", () => {
    const ids = fc.array(
      fc
        .array(fc.constantFrom("get", "A", "_", "LongerWord", "é"), { maxLength: 9 })
        .map((parts) => parts.join("")),
      { minLength: 2 },
    )
    fc.assert(
      fc.property(ids, (all) => {
        const operations = all.map((id, index) => named(id, `/${index}`))
        const [before, after] = [uniqueNames(operations.slice(1), 30, []), uniqueNames(operations, 30, [])]
        expect(new Set(after).size).toBe(all.length)
        expect(before).not.toContain(after[0])
        for (const name of after) expect(name).toMatch(/^[a-z0-9_]{1,30}$/)
      }),
      { seed: 1 },
    )
  })
})

it("skips a broken operation with its reason, and keeps the others", () => {
  const { tools, skipped } = catalogOf(
    {
      "GET /fine": { parameters: null, tags: "one", responses: { 200: { $ref: "#/nothing" } } },
      "PUT /a": { requestBody: { $ref: "#/nothing" } },
      "POST /b": jsonBody({ $ref: "#/loop" }),
      "GET /c": { parameters: [{ name: "x", in: "nowhere" }] },
      "GET /d": { parameters: "x" },
    },
    { loop: { $ref: "#/loop" } },
  )
  expect(tools.map(({ path }) => path)).toEqual(["/fine"])
  expect(skipped.map(({ path, reason }) => `${path} ${reason}`)).toEqual([
    "/a The reference #/nothing points at nothing.",
    "/b The reference #/loop leads back to itself.",
    '/c Its parameter "x" is in "nowhere", which is no place for one.',
    "/d Its parameters are not a list.",
  ])
})

it("reads OpenAPI 3.2's methods", async () => {
  const paths = {
    "/t": { query: { operationId: "ask" }, additionalOperations: { PURGE: { operationId: "purge" } } },
  }
  const { confirm, requests } = await serve({ openapi: "3.2.0", paths })
  await confirm("ask")
  await confirm("purge")
  expect(requests.map(({ method }) => method)).toEqual(["QUERY", "PURGE"])
})

it("takes permissions from x-permissions, or else from OAuth scopes", () => {
  const components = {
    securitySchemes: { oauth: { type: "oauth2" }, key: { type: "apiKey", in: "header", name: "K" } },
  }
  const security = [{ oauth: ["a", "b"] }, { key: [] }, { oauth: ["c"] }]
  const { tools } = catalogOf(
    { "GET /a": { "x-permissions": ["p", "q"] }, "GET /b": {}, "GET /c": { security: [{ oauth: [] }] } },
    { components, security },
  )
  expect(tools.map(({ permissions }) => permissions)).toEqual([[[["p"], ["q"]]], [[["a", "b"], ["c"]]], []])
})

describe("resources", () => {
  const document = documentOf({
    "GET /pets/{pet-id}": { parameters: [parameter("path", "pet-id", INTEGER)] },
    "GET /pets/mine": {},
    "GET /find": { parameters: [parameter("query", "q", INTEGER, { required: true })] },
    "GET /logout": {},
    "GET /secret": {},
  })

  it("are the GETs that a URI can read", async () => {
    const { client, requests } = await serve(document, { exclude: ["/secret"], credential: "the-credential" })
    expect((await client.listResources()).resources.map(({ uri }) => uri)).toEqual([
      "countersign://api/pets/mine",
    ])
    expect(
      (await client.listResourceTemplates()).resourceTemplates.map(({ uriTemplate }) => uriTemplate),
    ).toEqual(["countersign://api/pets/{pet_id}"])
    const uri = "countersign://api/pets/7"
    expect((await client.readResource({ uri })).contents).toEqual([
      { uri, mimeType: "application/json", text: '{"ok":true}' },
    ])
    for (const path of ["secret", "logout", "pets/%2E%2E", "pets/%"])
      await expect(client.readResource({ uri: `countersign://api/${path}` })).rejects.toThrow()
    expect(requests).toMatchObject([{ path: "/pets/7", headers: { authorization: "Bearer the-credential" } }])
  })
})
