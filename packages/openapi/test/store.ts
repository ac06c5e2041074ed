// An API that keeps JSON by path, for what previews and undos make of each kind of write.
import { atOnce } from "@countersign/core"
import type { Json, JsonObject, OneCallerOptions } from "@countersign/library"
import type { Received } from "@countersign/testing"
import { objectOf } from "../src/model/loose.ts"
import { jsonPatched, mergePatched } from "../src/preview/patches.ts"
import { documentOf, jsonBody, parameter, serve } from "./support.ts"

export const MERGE_PATCH = "application/merge-patch+json"
export const JSON_PATCH = "application/json-patch+json"
export const ONE = { id: "1" }

export const argumentsWith = (body: Json | undefined): JsonObject => ({
  path: ONE,
  ...(body !== undefined && { body }),
})

const THING = { $ref: "#/Thing" }
const answers = (schema: JsonObject, status = 200) => ({
  responses: { [status]: { content: { "application/json": { schema } } } },
})

export interface StoreOptions extends OneCallerOptions {
  /** The one media type of the PATCH. Plain JSON replaces each top-level field. */
  readonly patch?: string
  readonly schema?: JsonObject
  readonly operations?: Record<string, JsonObject>
  /** Answers before the store does. */
  readonly intercept?: (request: Received, things: Map<string, Json>) => unknown
}

export async function store(first: Json | undefined, options: StoreOptions = {}) {
  const { patch = "application/json", schema = { type: "object" }, operations, intercept, ...rest } = options
  const things = new Map<string, Json>(first === undefined ? [] : [["/things/1", first]])
  const dryRun = { parameters: [parameter("query", "dry")] }
  const document = documentOf(
    {
      "GET /things/{id}": { operationId: "get", ...answers(THING) },
      "PATCH /things/{id}": {
        operationId: "patch",
        summary: "Edit a thing",
        ...dryRun,
        ...jsonBody(patch === JSON_PATCH ? {} : THING, patch),
      },
      "PUT /things/{id}": { operationId: "put", ...jsonBody(THING) },
      "DELETE /things/{id}": { operationId: "delete", summary: "Delete a thing" },
      "POST /things": {
        operationId: "create",
        summary: "Create a thing",
        ...jsonBody(THING),
        ...answers(THING, 201),
      },
      ...operations,
    },
    { Thing: schema },
  )

  function respond(request: Received): unknown {
    const [path = "", query] = request.path.split("?")
    const [held, body] = [things.get(path), JSON.parse(request.text || "null")]
    if (request.method !== "PUT" && held === undefined) return new Response(null, { status: 404 })
    if (request.method === "GET") return held
    if (request.method === "DELETE") return things.delete(path) && held
    const patched = () =>
      patch === JSON_PATCH
        ? atOnce(jsonPatched(held ?? null, body)).value
        : patch === MERGE_PATCH
          ? mergePatched(held, body)
          : { ...objectOf(held), ...body }
    const next = request.method === "PUT" ? body : patched()
    if (!query) things.set(path, next)
    return next
  }

  const client = await serve(document, rest, (request) => intercept?.(request, things) ?? respond(request))
  return {
    ...client,
    things,
    held: () => things.get("/things/1"),
    /** Somebody else's write. */
    meddle: (change: JsonObject) => things.set("/things/1", mergePatched(things.get("/things/1"), change)),
    preview: async (tool: string, body?: Json) => (await client.call(tool, argumentsWith(body))).text,
    write: (tool: string, body?: Json) => client.confirm(tool, argumentsWith(body)),
  }
}
