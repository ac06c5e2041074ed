// Faults sit where two features meet, so this crosses each kind of tool, way in, effect and kind of rule.
import { isQuestion, type JsonObject } from "@countersign/core"
import { connectClient, fakeApi, type Respond, type TestClient } from "@countersign/testing"
import { McpServer } from "@modelcontextprotocol/server"
import * as Effect from "effect/Effect"
import { describe, expect, it, onTestFinished } from "vitest"
import * as z from "zod"
import { documentOf, INTEGER, jsonBody, parameter } from "../../openapi/test/support.ts"
import {
  callerOf,
  createCountersignHandler,
  createCountersignServers,
  defineTool,
  type HandlerOptions,
  layerOneCaller,
  type OneCallerOptions,
  Pipeline,
  type Rule,
  type ToolApi,
} from "../src/index.ts"
import { everyone } from "./support.ts"

const KINDS = ["operation", "composed", "own", "own server"] as const
const WAYS = ["listed", "call_read", "call_write", "resource", "call"] as const
const EFFECTS = ["read", "create", "delete"] as const
type Kind = (typeof KINDS)[number]
type Way = (typeof WAYS)[number]
type ToolEffect = (typeof EFFECTS)[number]

const METHODS = { read: "GET", create: "POST", delete: "DELETE" }
const SECRET = "hunter2-in-plain"
const ARGS = { path: { id: 7 } }
const input = z.object({ path: z.object({ id: z.number() }) })
const id = parameter("path", "id", INTEGER)

/** What becomes of a call. `token` and `person` say who had to confirm it before it ran. */
type Fate =
  | "runs"
  | "token"
  | "person"
  | "denied"
  | "no_person"
  | "needs_confirmation"
  | "not_a_read"
  | "insufficient_scope"

const RULES: Record<string, { rule?: Omit<Rule, "match">; fate?: Fate }> = {
  none: {},
  "confirm: token": { rule: { confirm: "token" }, fate: "token" },
  "confirm: ask": { rule: { confirm: "ask" }, fate: "person" },
  deny: { rule: { deny: true }, fate: "denied" },
  "when, true": { rule: { when: "args.path.id > 5.0", confirm: "ask" }, fate: "person" },
  "when, false": { rule: { when: "args.path.id > 9.0", deny: true } },
  "when, an error": { rule: { when: "args.body.amount > 5.0", deny: true }, fate: "denied" },
  "when, a slip of quotes": { rule: { when: 'args.path.id in ["7"]', deny: true }, fate: "denied" },
  "when, unequal": {
    rule: { when: 'args.path.id == 8 || 7 != args.path.id || tool.name == "other"', deny: true },
  },
  "when, no boolean": { rule: { when: "tool.name", deny: true }, fate: "denied" },
  redact: { rule: { redact: ["$..combination"] } },
  effect: { rule: { effect: "update" }, fate: "token" },
}

/** A server whose tool `it` is of this kind, and which counts how often that does its work. */
function worldOf(kind: Kind, effect: ToolEffect, rules: Array<Rule>) {
  let runs = 0
  const work = () => (runs++, { combination: SECRET })
  const api = fakeApi(work)
  const operationId = kind === "operation" ? "it" : "inner"
  const openapi = documentOf({
    [`${METHODS[effect]} /safes/{id}`]: { operationId, "x-effect": effect, parameters: [id] },
    "PUT /other": {},
  })
  const common = { name: "it", description: "It", effect, input }
  const composed = defineTool({
    ...common,
    calls: ["inner"],
    writes: effect === "read" ? undefined : (args) => [{ operation: "inner", args }],
    handler: async (args, context) => (await context.api.call("inner", args)).body,
  })
  const tools =
    kind === "composed" ? [composed] : kind === "own" ? [defineTool({ ...common, handler: work })] : []
  function server() {
    const own = new McpServer({ name: "own", version: "1" })
    const annotations = { readOnlyHint: effect === "read", destructiveHint: effect === "delete" }
    own.registerTool("it", { inputSchema: input, annotations }, () => ({
      content: [{ type: "text", text: JSON.stringify(work()) }],
    }))
    return own
  }
  const options = {
    openapi,
    baseUrl: api.baseUrl,
    fetch: api.fetch,
    tools,
    rules,
    listing: "search" as const,
    confirmations: { level: "token" as const },
  }
  return { options, server: kind === "own server" ? server : undefined, runs: () => runs }
}

async function clientOf(options: HandlerOptions) {
  const handler = createCountersignHandler({ authenticate: everyone, ...options })
  onTestFinished(() => handler.close())
  return connectClient(handler, { answer: "accept" })
}

interface Ending {
  readonly fate: string
  readonly text: string
}

const fateOf = (refusal: unknown, wasAsked: boolean, hadToken: boolean): string =>
  typeof refusal === "string" ? refusal : wasAsked ? "person" : hadToken ? "token" : "runs"

async function byClient(
  { call, questions }: TestClient,
  name: string,
  args: JsonObject,
  hasRun: () => boolean,
): Promise<Ending> {
  const first = await call(name, args)
  const { confirmation_token } = first.structured
  if (confirmation_token) expect(hasRun()).toBe(false)
  const { structured, text } = confirmation_token ? await call(name, { ...args, confirmation_token }) : first
  return { fate: fateOf(structured.code, questions.length > 0, confirmation_token !== undefined), text }
}

/** As `countersign call` does it. */
const byPipeline = (options: OneCallerOptions): Promise<Ending> =>
  Effect.gen(function* () {
    const pipeline = yield* Pipeline
    const call = { name: "it", args: ARGS, caller: callerOf(options), reach: { form: true, url: false } }
    const first = yield* pipeline.call(call)
    const token = isQuestion(first) ? undefined : first.confirmation?.token
    const repeat = isQuestion(first)
      ? { resumed: { state: first.state, answer: "yes" as const } }
      : token && { args: { ...ARGS, confirmation_token: token } }
    const last = repeat ? yield* pipeline.call({ ...call, ...repeat }) : first
    if (isQuestion(last)) throw new Error("It asked twice.")
    return {
      fate: fateOf(last.structured?.code, isQuestion(first), token !== undefined),
      text: last.text ?? "",
    }
  }).pipe(Effect.provide(layerOneCaller(options)), Effect.runPromise)

async function endingOf(way: Way, { options, server, runs }: ReturnType<typeof worldOf>): Promise<Ending> {
  if (way === "call") return byPipeline(options)
  const client = await clientOf({ ...options, server })
  if (way === "listed") return byClient(client, "it", ARGS, () => runs() > 0)
  if (way !== "resource") return byClient(client, way, { name: "it", arguments: ARGS }, () => runs() > 0)
  return client.client.readResource({ uri: "countersign://api/safes/7" }).then(
    ({ contents }) => ({ fate: "runs", text: JSON.stringify(contents) }),
    ({ message }: Error) => ({
      fate: /must be confirmed/.test(message)
        ? "needs_confirmation"
        : /denies/.test(message)
          ? "denied"
          : message,
      text: message,
    }),
  )
}

function exists(kind: Kind, way: Way, effect: ToolEffect, rule: string): boolean {
  if (way === "resource") return kind === "operation" && effect === "read" && rule !== "effect"
  return kind !== "own server" || way === "listed"
}

const CASES = KINDS.flatMap((kind) =>
  WAYS.flatMap((way) =>
    EFFECTS.flatMap((effect) => Object.keys(RULES).map((rule) => [kind, way, effect, rule] as const)),
  ),
).filter((one) => exists(...one))

it.each(CASES)("%s, by %s, %s, with %s", async (kind, way, effect, name) => {
  const { rule, fate = effect === "delete" ? "token" : "runs" } = RULES[name] ?? {}
  const world = worldOf(kind, effect, rule ? [{ ...rule, match: "it" }] : [])
  const isConfirmed = fate === "token" || fate === "person"
  const expected: Fate =
    way === "call_read" && (effect !== "read" || name === "effect")
      ? "not_a_read"
      : way === "resource" && isConfirmed
        ? "needs_confirmation"
        : fate
  const ending = await endingOf(way, world)
  const hasRun = ["runs", "token", "person"].includes(expected)
  expect([ending.fate, world.runs()]).toEqual([expected, Number(hasRun)])
  expect(ending.text.includes(SECRET)).toBe(hasRun && name !== "redact")
})

describe.each(EFFECTS)("a rule on the %s operation within a composed tool", (effect) => {
  it.each(["confirm: ask", "deny", "when, true", "redact"])("holds: %s", async (name) => {
    const { rule, fate = effect === "delete" ? "token" : "runs" } = RULES[name] ?? {}
    const world = worldOf("composed", effect, [{ ...rule, match: "inner" }])
    const ending = await endingOf("listed", world)
    const expected = effect === "read" && fate === "person" ? "needs_confirmation" : fate
    expect([ending.fate, world.runs()]).toEqual([
      expected,
      Number(["runs", "token", "person"].includes(expected)),
    ])
    if (name === "redact") expect(ending.text).not.toContain(SECRET)
  })
})

describe("a rule that cannot take effect stops the start", () => {
  it.each<[Rule, string]>([
    [{ match: "it" }, "it changes nothing"],
    [{ match: "it", when: "true" }, "it changes nothing"],
    [{ match: "it", deny: true, confirm: "ask" }, "both deny and confirm"],
    [{ match: "it", when: "true", redact: ["$.a"] }, "when goes only with"],
    [{ match: "it", when: "args.body.amount >", deny: true }, "when is not CEL"],
    [{ match: "it", when: "arg.path.id == 1.0", deny: true }, "Did you mean args?"],
    [{ match: "it", when: "args.name.beginsWith('a')", deny: true }, "no function beginsWith"],
    [{ match: "it", redact: ["password"] }, "is not JSONPath"],
    [{ match: "it", fixed: { "path.id": 1 } }, "no tool that it matches takes path.id"],
    [{ match: "nothing", deny: true }, "matches no tool"],
    [{ match: "in*", effect: "read" }, "would make inner (DELETE /safes/{id}) a read"],
    [{ match: "it*", effect: "read" }, "would make it (whose effect is delete) a read"],
  ])("%j", async (rule, message) => {
    const handler = createCountersignHandler({
      ...worldOf("own", "delete", [{ ...rule, at: "file:3" }]).options,
      authenticate: everyone,
      observers: [],
    })
    await expect(handler.ready).rejects.toMatchObject({
      _tag: "InvalidSettings",
      message: expect.stringMatching(/^file:3: /),
    })
    await expect(handler.ready).rejects.toThrow(message)
  })
})

it("a condition sees the arguments as they are sent, the tool and the caller", async () => {
  const api = fakeApi()
  const body = jsonBody({
    type: "object",
    properties: { amount: { type: "number" }, tags: { type: "array" }, tier: { type: "string" } },
  })
  const when = `tool.method == "POST" && caller.subject == "user-1" && args.body.tier == "gold" && args.body.tags.exists(tag, tag.matches("^x")) && args.body.amount > 500`
  const { call } = await clientOf({
    openapi: documentOf({ "POST /refunds": { "x-effect": "create", ...body } }),
    baseUrl: api.baseUrl,
    fetch: api.fetch,
    authenticate: () => ({ binding: "b", person: { issuer: "https://issuer.example", subject: "user-1" } }),
    rules: [
      { match: "op", fixed: { "body.tier": "gold" } },
      { match: "op", when, deny: true },
    ],
  })
  const codes = []
  for (const amount of [500, 500.5, "900"])
    codes.push((await call("op", { body: { amount, tags: ["xy"] } })).structured.code)
  expect([codes, api.requests.length]).toEqual([[undefined, "denied", "denied"], 1])
})

describe("a composed tool", () => {
  const ifMatch = parameter("header", "If-Match")
  const openapi = documentOf({
    "POST /payments": { operationId: "pay", "x-effect": "create", ...jsonBody({ type: "object" }) },
    "POST /notes": { operationId: "note", "x-effect": "create" },
    "GET /safes/{id}": { operationId: "look", parameters: [id] },
    "DELETE /safes/{id}": { operationId: "drop", parameters: [id, ifMatch] },
  })
  const [pay, drop] = [
    (amount: number) => ({ body: { amount } }),
    (which: number) => ({ path: { id: which } }),
  ]

  async function composed(
    writes: Array<[string, JsonObject]>,
    handler: (api: ToolApi) => Promise<unknown>,
    respond?: Respond,
    more: OneCallerOptions = {},
  ) {
    const api = fakeApi(respond)
    const tool = defineTool({
      name: "job",
      description: "A job",
      calls: ["pay", "note", "drop"],
      writes: () => writes.map(([operation, args]) => ({ operation, args })),
      handler: (_, context) => handler(context.api),
    })
    const servers = createCountersignServers({
      openapi,
      baseUrl: api.baseUrl,
      fetch: api.fetch,
      tools: [tool],
      confirmations: { level: "token" },
      ...more,
    })
    onTestFinished(() => servers.close())
    const sent = () => api.requests.filter(({ method }) => method !== "GET")
    return { ...(await connectClient(servers)), sent }
  }

  it.each([5, 500])("sends its sealed create once, and refuses another of %d", async (amount) => {
    const { confirm, sent } = await composed([["pay", pay(5)]], async (api) => [
      await api.call("pay", pay(5)),
      await api.part("pay", pay(amount)),
      await api.call("note"),
    ])
    expect((await confirm("job")).text).toContain("was not confirmed, or was already sent")
    expect(sent().map(({ path, text }) => path + text)).toEqual(['/payments{"amount":5}', "/notes"])
  })

  it("gives each write the ETag of its own resource", async () => {
    const both: Array<[string, JsonObject]> = [
      ["drop", drop(1)],
      ["drop", drop(2)],
    ]
    const run = (api: ToolApi) => Promise.all(both.map(([operation, args]) => api.call(operation, args)))
    const { confirm, sent } = await composed(both, run, ({ path }) =>
      Response.json({}, { headers: { etag: `"${path}"` } }),
    )
    await confirm("job")
    expect(sent().map(({ path, headers }) => [path, headers["if-match"]])).toEqual(
      [1, 2].map((which) => [`/safes/${which}`, `"/safes/${which}"`]),
    )
  })

  it("checks every target before its first write", async () => {
    let state = "draft"
    const both: Array<[string, JsonObject]> = [
      ["drop", drop(1)],
      ["drop", drop(2)],
    ]
    const { call, sent } = await composed(
      both,
      (api) => api.call("drop", drop(1)),
      ({ path }) => ({ state: path.endsWith("2") ? state : "draft" }),
    )
    const { confirmation_token } = (await call("job")).structured
    state = "signed"
    expect((await call("job", { confirmation_token })).structured).toMatchObject({
      code: "changed",
      error: expect.stringContaining('state is now "signed"'),
    })
    expect(sent()).toEqual([])
  })

  it("has succeeded when its handler has, although a part was refused", async () => {
    const { confirm } = await composed(
      [["drop", drop(1)]],
      (api) => api.part("drop", drop(1)),
      () => new Response("{}", { status: 404 }),
    )
    expect((await confirm("job")).structured).toMatchObject({
      ok: false,
      _response: { outcome: { state: "succeeded" } },
    })
  })

  it("sends nothing after a write whose outcome is unknown", async () => {
    const run = async (api: ToolApi) => [await api.part("pay", pay(5)), await api.part("drop", drop(1))]
    const { confirm, sent } = await composed(
      [
        ["pay", pay(5)],
        ["drop", drop(1)],
      ],
      run,
      ({ method }) => new Response("{}", { status: method === "GET" ? 200 : 503 }),
    )
    expect([(await confirm("job")).structured.outcome, sent().length]).toMatchObject([
      { state: "unknown" },
      1,
    ])
  })

  it("needs the strictest level of its writes", async () => {
    const opened: Array<string> = []
    const confirmations = { level: "token" as const, openBrowser: (url: string) => opened.push(url) > 0 }
    const { call } = await composed([["drop", drop(1)]], (api) => api.call("drop", drop(1)), undefined, {
      confirmations,
      rules: [{ match: "drop", confirm: "approval" }],
    })
    expect([(await call("job")).structured.approval, opened.length]).toEqual(["pending", 1])
  })

  it("is not listed when it names an operation that is missing, and the log says why", async () => {
    const notices: Array<string> = []
    const tools = [defineTool({ name: "slip", description: "", calls: ["looks"], handler: () => "" })]
    const { client } = await composed([], async () => "", undefined, {
      tools,
      observers: { onNotice: (message) => notices.push(message) },
    })
    expect((await client.listTools()).tools.map(({ name }) => name)).not.toContain("slip")
    expect(notices).toEqual([
      expect.stringMatching(/slip is not listed: it calls looks, .* Did you mean look\?/),
    ])
  })
})

it("an own server lists the gate's argument on a destructive tool, whose result is then its own", async () => {
  const result = {
    content: [{ type: "image" as const, data: "AA==", mimeType: "image/png" }],
    structuredContent: { n: 1 },
  }
  const { client, confirm, call } = await clientOf({
    confirmations: { level: "token" },
    server() {
      const own = new McpServer({ name: "own", version: "1" })
      own.registerTool(
        "wipe",
        { annotations: { destructiveHint: true }, outputSchema: z.object({ n: z.number() }) },
        () => result,
      )
      own.registerTool("plain", {}, () => result)
      return own
    },
  })
  const listed = (await client.listTools()).tools.map(({ name, inputSchema }) => [
    name,
    "confirmation_token" in (inputSchema.properties ?? {}),
  ])
  expect(listed).toEqual([
    ["wipe", true],
    ["plain", false],
    ["confirmation_status", false],
  ])
  expect([(await confirm("wipe")).content, (await call("plain")).content]).toEqual([
    result.content,
    result.content,
  ])
  expect((await call("confirmation_status")).structured).toMatchObject({
    outcomes: [{ tool: "wipe", state: "succeeded" }],
  })
})

it("the time to get a credential counts against the call's deadline", async () => {
  const api = fakeApi()
  const credential = { name: () => "slow", get: Effect.never }
  const servers = createCountersignServers({
    openapi: documentOf({ "GET /t": {} }),
    baseUrl: api.baseUrl,
    fetch: api.fetch,
    credential,
    callTimeoutMs: 50,
  })
  onTestFinished(() => servers.close())
  expect([(await (await connectClient(servers)).call("op")).structured.code, api.requests]).toEqual([
    "timeout",
    [],
  ])
})
