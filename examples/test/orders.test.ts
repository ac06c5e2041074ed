import * as PgliteClient from "@effect/sql-pglite/PgliteClient"
import { connectClient } from "countersign/testing"
import { Effect, ManagedRuntime } from "effect"
import { SqlClient } from "effect/sql"
import { afterAll, expect, it, vi } from "vitest"
import { emptyPostgres } from "../../scripts/emptyPostgres.ts"
import { fakeIssuer } from "../../packages/http/test/fakeIssuer.ts"
import { ordersApp } from "../orders/app.ts"
import { TABLES } from "../orders/Orders.ts"

const database = ManagedRuntime.make(PgliteClient.layer({ loadDataDir: await emptyPostgres() }))
const sql = await database.runPromise(SqlClient.SqlClient)
await Effect.runPromise(
  Effect.forEach([...TABLES, "insert into tenants values ('a.example'), ('b.example')"], (text) =>
    sql.unsafe(text),
  ),
)
const issuer = fakeIssuer()
vi.stubGlobal("fetch", issuer.fetch)
afterAll(() => void vi.unstubAllGlobals())
const app = ordersApp({ sql, issuer: issuer.url })
afterAll(() => app.close().then(() => database.dispose()))

const tokenFor = (tenant: string, scope = "orders:read orders:write") =>
  issuer.sign({ tenant, scope, aud: `https://${tenant}/mcp` })
const answers: Array<"decline"> = []
const clientOf = async (tenant: string, token = tokenFor(tenant)) =>
  connectClient(app, {
    url: `https://${tenant}/mcp`,
    token: await token,
    answer: () => answers.shift() ?? "accept",
  })

it("keeps each tenant to its own orders, and cancels one only once confirmed", async () => {
  const [a, b] = [await clientOf("a.example"), await clientOf("b.example")]
  const { id } = (await a.call("place_order", { item: "tea" })).structured
  expect((await b.call("list_orders")).structured).toEqual({ orders: [] })
  expect(await b.call("cancel_order", { id })).toMatchObject({ isError: true, text: "There is no order 1." })

  answers.push("decline")
  await a.call("cancel_order", { id })
  expect(a.questions).toEqual([expect.stringContaining("tea: open -> cancelled")])
  expect((await a.call("list_orders")).structured).toEqual({ orders: [{ id, item: "tea", status: "open" }] })

  expect((await a.call("cancel_order", { id })).structured).toMatchObject({ status: "cancelled" })
  expect((await a.call("cancel_order", { id })).text).toBe("Order 1 is already cancelled.")
})

it("refuses another tenant's token, and a write without its scope", async () => {
  await expect(clientOf("b.example", tokenFor("a.example"))).rejects.toThrow()
  const reader = await clientOf("a.example", tokenFor("a.example", "orders:read"))
  await expect(reader.call("place_order", { item: "tea" })).rejects.toThrow(/scope/i)
})

it("serves a domain from the request after it is added", async () => {
  const metadata = () => app.fetch(new Request("https://c.example/.well-known/oauth-protected-resource/mcp"))
  expect((await metadata()).status).toBe(404)
  await Effect.runPromise(sql`insert into tenants values ('c.example')`)
  expect(await (await metadata()).json()).toMatchObject({ resource: "https://c.example/mcp" })
})
