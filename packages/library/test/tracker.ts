// A small issue tracker for the tests of scripts and plans.
import type { JsonObject } from "@countersign/core"
import { type ClientOptions, fakeApi, type Received } from "@countersign/testing"
import { documentOf, INTEGER, jsonBody, parameter, STRING } from "../../openapi/test/support.ts"
import type { HandlerOptions } from "../src/index.ts"
import { handlerFor } from "./support.ts"

const PER_PAGE = 10
const number = [parameter("path", "number", INTEGER)]
const object = (properties: JsonObject) => ({ type: "object", properties, additionalProperties: false })
const fields = object({
  title: STRING,
  state: { enum: ["open", "closed"] },
  milestone: INTEGER,
  secret: STRING,
})
const answering = (status: number, schema: JsonObject) => ({
  responses: { [status]: { description: "", content: { "application/json": { schema } } } },
})
const issue = object({ ...(fields.properties as JsonObject), number: INTEGER, labels: { type: "array" } })

const openapi = documentOf(
  {
    "GET /issues": { operationId: "list", parameters: [parameter("query", "page", INTEGER)] },
    "POST /issues": {
      operationId: "open",
      summary: "Open an issue",
      "x-effect": "create",
      ...jsonBody(fields),
      ...answering(201, issue),
    },
    "GET /issues/{number}": { operationId: "get", parameters: number, ...answering(200, issue) },
    "PATCH /issues/{number}": {
      operationId: "edit",
      summary: "Edit an issue",
      parameters: [...number, parameter("header", "X-Note")],
      ...jsonBody(fields),
      ...answering(200, issue),
    },
    "DELETE /issues/{number}": { operationId: "remove", summary: "Delete an issue", parameters: number },
    "POST /issues/{number}/comments": {
      operationId: "comment",
      summary: "Add a comment",
      parameters: number,
      ...jsonBody(object({ text: STRING })),
    },
  },
  { info: { title: "Tracker", version: "1" } },
)

/** Answers in place of the tracker, or with nothing to let it answer. */
export type Meddler = (request: Received) => unknown

export function trackerOf(count = 3) {
  const issues = new Map<number, JsonObject>()
  for (let at = 1; at <= count; at++) issues.set(at, { number: at, title: `Issue ${at}`, state: "open" })
  const tracker = { issues, meddle: (() => {}) as Meddler }

  function answer({ method, url, text }: Received): unknown {
    const { pathname, searchParams } = new URL(url)
    const [, , digits, below] = pathname.split("/")
    const [at, body] = [digits ? Number(digits) : issues.size + 1, text ? JSON.parse(text) : {}]
    if (!digits && method === "GET") {
      const page = Number(searchParams.get("page") ?? 1)
      const next =
        page * PER_PAGE < issues.size ? `</issues?page=${page + 1}>; rel="next"` : '</issues>; rel="first"'
      const items = [...issues.values()].slice((page - 1) * PER_PAGE, page * PER_PAGE)
      return Response.json(items, { headers: { link: next, "x-total-count": String(issues.size) } })
    }
    if (!digits)
      return Response.json(issues.set(at, { number: at, state: "open", ...body }).get(at), { status: 201 })
    if (!issues.has(at)) return Response.json({ message: "No such issue" }, { status: 404 })
    if (below) return Response.json({ id: 900 + at, ...body }, { status: 201 })
    if (method === "DELETE") return (issues.delete(at), new Response(null, { status: 204 }))
    return issues.set(at, { ...issues.get(at), ...body }).get(at)
  }
  const api = fakeApi(async (request) => (await tracker.meddle(request)) ?? answer(request))
  const writes = () => api.requests.filter(({ method }) => method !== "GET")

  /** A server of the tracker, and a client whose person says yes. */
  async function serve(options: Partial<HandlerOptions> = {}, client: ClientOptions = { answer: "accept" }) {
    const served = handlerFor({
      openapi,
      baseUrl: api.baseUrl,
      fetch: api.fetch,
      ...options,
    } as HandlerOptions)
    const connected = await served.connect(client)
    const script = async (code: string) => (await connected.call("run_script", { code })).structured
    async function plan(code: string): Promise<string> {
      const { plan: made, error } = await script(code)
      if (!made) throw new Error(`No plan: ${JSON.stringify(error)}`)
      return idOf(made)
    }
    const apply = async (id: string) => (await connected.confirm("apply_plan", { plan: id })).structured
    return { ...served, ...connected, script, plan, apply }
  }
  return Object.assign(tracker, {
    api,
    serve,
    writes: () => writes().map(({ method, path, text }) => `${method} ${path} ${text}`.trim()),
  })
}

export const idOf = (named: unknown): string => (named as { id: string }).id

export const CLOSE_ALL = `
  for (const { number } of await api.list({ pages: 50 })) {
    await api.comment({ path: { number }, body: { text: "Stale" } })
    await api.edit({ path: { number }, body: { state: "closed" } })
  }`
