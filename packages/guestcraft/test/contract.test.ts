import { expect, it } from "vitest"
import { parseOpenApiDocument, toolCatalog } from "../src/index.ts"
import { documentWith } from "./instance.ts"

interface Declared {
  readonly operationId: string
  readonly security: ReadonlyArray<object>
  readonly "x-guestcraft-effect": string
  readonly "x-guestcraft-permissions": ReadonlyArray<string>
}

const document = documentWith()
const operations = Object.entries(
  document.paths as unknown as Record<string, Record<string, Declared>>,
).flatMap(([path, item]) =>
  Object.entries(item).map(([method, declared]) => ({ ...declared, path, method: method.toUpperCase() })),
)
const { tools, skipped } = toolCatalog(parseOpenApiDocument(document))

it.each(operations)("$operationId has one tool, or no integration may call it", (operation) => {
  const { operationId, method, path, security, "x-guestcraft-effect": effect } = operation
  const same = (one: { method: string | undefined; path: string | undefined }) =>
    one.method === method && one.path === path
  const integrates = /"(apiKey|organizationToken)"/.test(JSON.stringify(security))
  const destructive = ["update", "transition", "delete"].includes(effect)
  const tool = {
    name: operationId.replace(/\.|(?=[A-Z])/g, "_").toLowerCase(),
    effect,
    confirmed: destructive,
    permissions: [operation["x-guestcraft-permissions"].map((one) => [one])],
    annotations: {
      readOnlyHint: effect === "read",
      ...(effect !== "read" && { destructiveHint: destructive }),
    },
  }
  expect(tools.filter(same)).toMatchObject(integrates ? [tool] : [])
  expect(skipped.filter(same)).toMatchObject(
    integrates ? [] : [{ reason: expect.stringContaining("Neither an API key") }],
  )
})

it("leaves out the public, session and device operations", () => {
  expect(tools.length + skipped.length).toBe(operations.length)
  expect(new Set(skipped.map(({ path }) => path.split("/")[3]))).toEqual(
    new Set(["instance", "api-keys", "housekeeping"]),
  )
})

it("on an older instance, confirms every mutation and asks for no scope", () => {
  const older = toolCatalog(
    parseOpenApiDocument(documentWith((text) => text.replaceAll("x-guestcraft-", "x-gone-"))),
  )
  expect(older.tools.map(({ confirmed }) => confirmed)).toEqual(tools.map(({ method }) => method !== "GET"))
  expect(older.tools.flatMap(({ permissions }) => permissions)).toEqual([])
})

it("gives the three headers arguments of their own", () => {
  const { inputSchema } = tools.find(({ name }) => name === "reservation_rooms_update") ?? {}
  expect(Object.keys(inputSchema?.properties ?? {}).sort()).toEqual([
    "body",
    "confirmation_token",
    "idempotency_key",
    "if_match",
    "path",
    "query",
    "workspace_id",
  ])
})
