import { fakeApi } from "@countersign/testing"
import { Effect, Schema } from "effect"
import { describe, expect, it, vi } from "vitest"
import { z } from "zod"
import { documentOf, INTEGER, parameter } from "../../openapi/test/support.ts"
import {
  apiKeyAuthenticator,
  defineAuth,
  defineTool,
  type OwnTool,
  perRequest,
  serviceKey,
  ToolRefused,
} from "../src/index.ts"
import { everyone, handlerFor } from "./support.ts"

const about = { name: "tool", description: "A tool." }

async function resultOf(handler: () => unknown) {
  const { connect, defects } = handlerFor({
    authenticate: everyone,
    tools: [defineTool({ ...about, effect: "read", handler: async () => handler() })],
  })
  const { content, structuredContent, isError } = await (await connect()).client.callTool({ name: "tool" })
  return { text: content[0]?.type === "text" && content[0].text, structuredContent, isError, defects }
}

describe("a result", () => {
  it.each<[unknown, string, object?]>([
    ["words", "words"],
    [{ at: new Date(0) }, '{"at":"1970-01-01T00:00:00.000Z"}', { at: "1970-01-01T00:00:00.000Z" }],
    [[1], "[1]"],
    [7, "7"],
    [null, "null"],
  ])("of %j is %s", async (value, text, structuredContent) => {
    expect(await resultOf(() => value)).toEqual({ text, structuredContent, isError: undefined, defects: [] })
  })

  it("of a refusal is its text", async () => {
    expect(await resultOf(() => Promise.reject(new ToolRefused({ message: "No." })))).toMatchObject({
      text: "No.",
      isError: true,
      defects: [],
    })
  })

  it.each([
    () => Promise.reject(new Error("db password")),
    () => ({ n: 1n }),
    () => () => {},
    () => new Map([[1, 2]]),
    () => ({ ids: new Set([1]) }),
  ])("of a defect is fixed, and its cause goes to the observers: %#", async (handler) => {
    expect(await resultOf(handler)).toMatchObject({
      text: "The tool failed unexpectedly.",
      isError: true,
      defects: [expect.any(Error)],
    })
  })
})

describe.each(
  Object.entries({
    zod: z.object({ n: z.number(), tags: z.array(z.string()).optional() }),
    effect: Schema.Struct({ n: Schema.Finite, tags: Schema.optionalKey(Schema.Array(Schema.String)) }),
  }),
)("an input in %s", (_, input) => {
  it("is published, and checked before the handler runs", async () => {
    const handler = vi.fn(({ n }: { n: number }) => n + 1)
    const { client, call } = await handlerFor({
      authenticate: everyone,
      tools: [defineTool({ ...about, effect: "read", input, handler })],
    }).connect()
    expect((await client.listTools()).tools[0]?.inputSchema).toMatchObject({
      type: "object",
      required: ["n"],
      additionalProperties: false,
    })
    expect((await call("tool", { n: "1", tags: [1], m: 1 })).text).toMatch(
      /- m is not known.*\n- n is not valid.*\n- tags\[0\] is not valid/,
    )
    expect([(await call("tool", { n: 1 })).text, handler.mock.calls.length]).toEqual(["2", 1])
  })
})

describe("a request's unit", () => {
  const Transaction = serviceKey<{ readonly by: string }>("Transaction")

  function shop(act: (signal: AbortSignal) => unknown, commit = () => {}) {
    const log: Array<string> = []
    const unit = (by: string) =>
      perRequest(Transaction, {
        acquire: () => ({ by }),
        release: (_, succeeded) => (
          log.push(`${by} ${succeeded ? "commit" : "rollback"}`),
          succeeded && commit()
        ),
      })
    const keyed = (name: string) =>
      apiKeyAuthenticator({ lookup: (key) => (key === name ? { principal: name } : undefined) })
    const auth = defineAuth({
      authenticators: { user: keyed("user"), robot: keyed("robot") },
      units: { user: (name) => unit(name), robot: () => unit("a robot") },
    })
    const tool = auth.defineTool({
      ...about,
      preview: () => "Looks fine.",
      handler: async (_, { unit: services, signal }) => (await act(signal)) ?? services.get(Transaction).by,
    })
    return { log, ...handlerFor({ auth, tools: [tool], callTimeoutMs: 1000 }) }
  }

  it("is chosen by the authenticator that matched, and a tool with no effect is confirmed", async () => {
    const { connect, log } = shop(() => {})
    expect((await (await connect({ token: "robot" })).confirm("tool")).text).toBe("a robot")
    expect((await (await connect({ token: "user", answer: "accept" })).call("tool")).text).toBe("user")
    expect(log).toEqual(["a robot rollback", "a robot commit", "user rollback", "user commit"])
  })

  it.each<[string, (signal: AbortSignal) => unknown, string]>([
    ["a refusal", () => Promise.reject(new ToolRefused({ message: "No." })), "failed"],
    ["a defect", () => Promise.reject(new Error("bug")), "unknown"],
    ["a timeout", (signal) => new Promise((resolve) => signal.addEventListener("abort", resolve)), "unknown"],
  ])("rolls back after %s", async (_, act, outcome) => {
    const { connect, log, audit } = shop(act)
    expect((await (await connect({ token: "user" })).confirm("tool")).isError).toBe(true)
    expect([log.at(-1), audit.at(-1)?.outcome]).toEqual(["user rollback", outcome])
  })

  it("ends before the outcome is recorded, so a failed commit is no success", async () => {
    const { connect, audit } = shop(
      () => {},
      () => {
        throw new Error("connection lost")
      },
    )
    expect((await (await connect({ token: "user" })).confirm("tool")).text).toContain("may have happened")
    expect(audit.at(-1)?.outcome).toBe("unknown")
  })
})

describe("a composed tool", () => {
  const id = parameter("path", "id", INTEGER)
  const openapi = documentOf({
    "GET /a": { operationId: "a", "x-permissions": ["a:read"] },
    "GET /b": { operationId: "b", "x-permissions": ["b:read"] },
    "DELETE /a/{id}": { operationId: "remove", parameters: [id] },
  })
  const remove = (n: number) => ({ operation: "remove", args: { path: { id: n } } })

  function composed(tool: OwnTool, scopes?: Array<string>, failing = "") {
    const api = fakeApi(({ path }) =>
      path === failing ? Response.json({ why: "no" }, { status: 403 }) : { path },
    )
    return {
      api,
      ...handlerFor({
        openapi,
        baseUrl: api.baseUrl,
        fetch: api.fetch,
        tools: [tool],
        authenticate: () => ({ binding: "b", scopes }),
      }),
    }
  }

  const overview = defineTool({
    ...about,
    effect: "read",
    calls: ["a"],
    parts: ["b"],
    handler: (_, { api }) =>
      Effect.map(Effect.all([api.effect.call("a"), api.effect.part("b")]), ([a, b]) => ({
        a: a.body,
        b: b.ok,
      })),
  })

  it("reports a refused part, and fails when what it always calls is refused", async () => {
    expect(
      (await (await composed(overview, undefined, "/b").connect()).call("tool")).structured,
    ).toMatchObject({
      a: { path: "/a" },
      b: false,
      _response: { refused_parts: [{ operation: "b", status: 403 }] },
    })
    expect(await (await composed(overview, undefined, "/a").connect()).call("tool")).toMatchObject({
      isError: true,
      structured: { status: 403, body: { why: "no" } },
    })
  })

  it("needs the scopes of what it always calls, and leaves out a part that is closed to the caller", async () => {
    await expect((await composed(overview, ["b:read"]).connect()).call("tool")).rejects.toThrow(/a:read/)
    const { api, connect } = composed(overview, ["a:read"])
    expect([(await (await connect()).call("tool")).structured.b, api.requests.length]).toEqual([false, 1])
  })

  it("is listed only when the document has all of its operations", async () => {
    const { client } = await composed(
      defineTool({ ...about, calls: ["a"], parts: ["gone"], handler: () => "" }),
    ).connect()
    expect((await client.listTools()).tools.map(({ name }) => name)).not.toContain("tool")
  })

  it.each([
    ["read", [1], []],
    ["delete", [1, 1], ["/a/1"]],
    ["delete", [2], []],
  ] as const)("with effect %s cannot step round the gate by sending %j", async (effect, ids, sent) => {
    const tool = defineTool({
      ...about,
      effect,
      calls: ["remove"],
      writes: () => [remove(1)],
      async handler(_, { api }) {
        for (const n of ids) await api.call("remove", remove(n).args)
      },
    })
    const { api, connect } = composed(tool)
    expect([(await (await connect()).confirm("tool")).isError, api.requests.map(({ path }) => path)]).toEqual(
      [true, sent],
    )
  })
})

it("reports progress to a client that asks for it", async () => {
  const tool = defineTool({
    ...about,
    effect: "read",
    handler: (_, { progress }) => progress({ progress: 1, total: 2 }),
  })
  const { client } = await handlerFor({ authenticate: everyone, tools: [tool] }).connect()
  const onprogress = vi.fn()
  await client.callTool({ name: "tool" }, { onprogress })
  expect(onprogress).toHaveBeenCalledWith({ progress: 1, total: 2 })
})
