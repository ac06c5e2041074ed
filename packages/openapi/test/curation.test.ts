import type { JsonObject } from "@countersign/core"
import { inspect, type ToolOptions } from "@countersign/library"
import { Effect } from "effect"
import { describe, expect, it } from "vitest"
import { documentOf, jsonBody, parameter, serve, STRING } from "./support.ts"

const shop = documentOf({
  "GET /orders": { operationId: "listOrders", tags: ["Orders"] },
  "DELETE /orders/{id}": { operationId: "deleteOrder", tags: ["Orders"] },
  "GET /orders/{id}": { operationId: "getOrder" },
  "POST /ordersearch": { operationId: "find" },
})
const namesWith = async (options: ToolOptions) =>
  (await Effect.runPromise(inspect({ openapi: shop, ...options }))).tools.map(({ name }) => name)

describe("choosing tools", () => {
  it.each<[ToolOptions, Array<string>]>([
    [{ include: ["orders"] }, ["list_orders", "delete_order"]],
    [{ exclude: ["/orders"] }, ["find"]],
    [{ include: ["*_order"], exclude: ["DELETE /*"] }, ["get_order"]],
    [{ include: ["name:getOrder", "tag:ord*"], readOnly: true }, ["list_orders", "get_order"]],
    [{ readOnly: true, rules: [{ match: "find", effect: "read" }], exclude: ["/orders/"] }, ["find"]],
  ])("%j", async (options, names) => expect(await namesWith(options)).toEqual(names))

  it("refuses a pattern that matches nothing", async () => {
    await expect(namesWith({ exclude: ["delete_ordr"] })).rejects.toThrow(
      'exclude: "delete_ordr" matches no tool, tag or path. Did you mean delete_order',
    )
    await expect(namesWith({ rules: [{ match: "*", hidden: ["query.x"], at: "here" }] })).rejects.toThrow(
      "here: no tool that it matches takes query.x",
    )
  })

  it.each(["body.admn", "body.owner.nme"])("refuses a rule on %s, which the body lacks", async (argument) => {
    const owner = { properties: { name: { type: "string" } } }
    const schema = {
      allOf: [{ properties: { admin: { type: "boolean" }, owner, labels: { type: "object" } } }],
    }
    const openapi = documentOf({ "POST /t": jsonBody(schema) })
    const hiding = (...hidden: Array<string>) =>
      serve(openapi, { rules: [{ match: "op", hidden }] }).then(({ client }) => client.listTools())
    await expect(hiding(argument)).rejects.toThrow(`no tool that it matches takes ${argument}`)
    expect(JSON.stringify(await hiding("body.admin", "body.owner.name", "body.labels.any"))).not.toContain(
      "admin",
    )
  })

  it("leaves no route to what is excluded, a preview's included", async () => {
    const { call, client, requests } = await serve(shop, { listing: "search", exclude: ["get_order"] })
    const args = { path: { id: "1" } }
    for (const name of ["get_order", "getOrder"]) {
      await expect(call(name, args)).rejects.toThrow("There is no tool named")
      for (const route of ["call_read", "call_write", "describe_operation"])
        expect((await call(route, { name })).structured.code).toBe("unknown_tool")
    }
    expect((await call("search_operations", { query: "get order" })).text).not.toContain("get_order")
    await expect(client.readResource({ uri: "countersign://api/orders/1" })).rejects.toThrow()
    await call("delete_order", args)
    expect(requests).toEqual([])
  })
})

describe("rules", () => {
  const body = {
    type: "object",
    required: ["owner"],
    properties: { owner: STRING, admin: STRING, name: STRING },
  }
  const repos = documentOf(
    { "POST /{org}": { parameters: [parameter("query", "sudo")], ...jsonBody({ $ref: "#/Repo" }) } },
    { Repo: body },
  )

  it("fix and hide arguments", async () => {
    const rules = [
      {
        match: "op",
        fixed: { "path.org": "acme", "body.owner": "me" },
        hidden: ["query.sudo", "body.admin"],
      },
    ]
    const { client, confirm, requests } = await serve(repos, { rules })
    expect(JSON.stringify((await client.listTools()).tools[0]?.inputSchema)).not.toMatch(
      /org|sudo|owner|admin/,
    )
    for (const args of [
      { path: { org: "x" } },
      { query: { sudo: "x" } },
      { body: { Admin: "x" } },
      { body: "x" },
    ]) {
      expect((await confirm("op", args)).structured.code).toBe("invalid_arguments")
    }
    await confirm("op", { body: { name: "a" } })
    expect(requests).toMatchObject([{ path: "/acme", text: '{"name":"a","owner":"me"}' }])
  })

  it("redact before select, in previews and in what is not JSON", async () => {
    const rules = [{ match: "/orders/*", redact: ["$..card"] }]
    const { call } = await serve(shop, { rules }, ({ path }) =>
      path.endsWith("1") ? { pay: [{ card: "4242" }] } : new Response("card: 4242"),
    )
    expect((await call("get_order", { path: { id: "1" }, select: "pay[0].card" })).structured).toEqual({
      data: "[redacted]",
    })
    for (const [name, id] of [
      ["delete_order", "1"],
      ["get_order", "2"],
    ] as const)
      expect(JSON.stringify(await call(name, { path: { id } }))).not.toContain("4242")
  })
})

describe("a preview", () => {
  const dryRun = {
    "x-dry-run": { parameter: "dryRun", value: "All" },
    parameters: [
      parameter("query", "dryRun"),
      parameter("header", "If-Match"),
      parameter("header", "Idempotency-Key"),
    ],
  }
  const thing = (operation: JsonObject, method = "PATCH") =>
    documentOf({
      [`${method} /t`]: {
        summary: "Change it",
        requestBody: { content: { "application/json": {} } },
        ...operation,
      },
      "GET /t": {},
    })
  const respond = ({ method }: { method: string }) =>
    Response.json({ size: 1, cost: method === "GET" ? 10 : 20 }, { headers: { etag: '"v1"' } })

  it("shows the request, and each field before and after", async () => {
    const { call, requests } = await serve(thing({}), {}, respond)
    const { text } = await call("op", { body: { size: 2, cost: 10 } })
    for (const line of ["Change it", "PATCH https://api.test/t", '{"size":2,"cost":10}', "size: 1 -> 2"])
      expect(text).toContain(line)
    expect([text.includes("cost: 10 ->"), requests.map(({ method }) => method)]).toEqual([false, ["GET"]])
  })

  it("runs a declared dry run, and seals the ETag that it read", async () => {
    const { call, requests } = await serve(thing(dryRun), {}, respond)
    const { text, structured } = await call("op", { body: {} })
    expect(text).toContain("cost: 10 -> 20")
    await call("op", { body: {}, confirmation_token: structured.confirmation_token })
    expect(
      requests
        .map(({ method, path, headers }) => [method, path, headers["if-match"], headers["idempotency-key"]])
        .sort((a, b) => (a.join() < b.join() ? -1 : 1)),
    ).toEqual([
      ["GET", "/t", undefined, undefined],
      ["GET", "/t", undefined, undefined],
      ["GET", "/t", undefined, undefined],
      ["PATCH", "/t", '"v1"', expect.stringMatching(/^\w{8}(-\w{4}){3}-\w{12}$/)],
      ["PATCH", "/t?dryRun=All", undefined, undefined],
    ])
  })

  it("does not hide a change to a redacted field behind a dry run", async () => {
    const { call } = await serve(thing(dryRun), { rules: [{ match: "*", redact: ["$.size"] }] }, respond)
    expect((await call("op", { body: { size: 2 } })).text).toContain('size: "[redacted]" -> 2')
  })

  it("refuses at once what the dry run refuses", async () => {
    const { call } = await serve(thing(dryRun), {}, () => Response.json({ detail: "full" }, { status: 422 }))
    expect((await call("op", { body: {} })).structured).toMatchObject({
      code: "dry_run_refused",
      status: 422,
      body: { detail: "full" },
    })
  })

  it.each<[string, JsonObject, string]>([
    ["that is not declared", { parameters: dryRun.parameters }, "PATCH"],
    ["whose parameter the document lacks", { "x-dry-run": "dryRun" }, "PATCH"],
    ["of a DELETE with a body", dryRun, "DELETE"],
  ])("never sends a dry run %s", async (_, operation, method) => {
    const { call, requests } = await serve(thing(operation, method), {}, respond)
    await call("op", { body: {} })
    expect(requests.map((request) => request.method)).toEqual(["GET"])
  })
})
