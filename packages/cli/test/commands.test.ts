import { readFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { describe, expect, it } from "vitest"
import {
  documentOf,
  httpServer,
  INTEGER,
  parameter,
  sendJson,
  writeFiles,
} from "../../openapi/test/support.ts"
import { COMMANDS } from "../src/commands.ts"
import { countersign } from "./support.ts"

const document = documentOf({
  "GET /orders/{id}": {
    operationId: "getOrder",
    summary: "Get an order",
    parameters: [parameter("path", "id", INTEGER)],
  },
  "DELETE /orders": { operationId: "dropOrders", summary: "Delete \u001b[2Jall orders" },
  "GET /me": { operationId: "me" },
  "POST /broken": { requestBody: { $ref: "#/gone" } },
})
const file = () => writeFiles({ "api.json": document })

describe("wrong settings exit with status 2, and say what to change", () => {
  const base = ["--base-url", "https://api.test"]

  it.concurrent.for<[Array<string>, string, Record<string, string>?]>([
    [["--opnapi", "x"], "Did you mean --openapi"],
    [[], "Give --base-url"],
    [[...base, "--openapi", "/missing.yaml"], "Cannot read /missing.yaml"],
    [[...base, "--timeout", "5s"], "--timeout must be a number from 0.001 to"],
    [[...base, "--tools"], "--tools needs a value"],
    [[...base, "--effect", "me=safe"], "--effect needs the form"],
    [[...base, "--exclude", "get_ordr"], '--exclude: "get_ordr" matches no tool'],
    [[...base, "--header", "X-Key: ${KEY}"], "KEY, which is not set"],
    [[...base, "--ca-file", "/missing.pem"], "--ca-file"],
    [[...base, "--port", "1"], "--port needs --http"],
    [[...base, "--http"], "must hold none", { COUNTERSIGN_TOKEN: "x" }],
    [
      [...base, "--http", "--issuer", "https://id.test", "--resource", "https://mcp.test/mcp"],
      "never passed on",
    ],
  ])("%j", async ([args, message, env = {}], { expect: check }) => {
    const path = new URL("orders.json", import.meta.url).pathname
    check(await countersign(["serve", "--openapi", path, ...args], { env })).toEqual({
      status: 2,
      stdout: "",
      stderr: check.stringContaining(message),
    })
  })
})

it("prints its help and version", async () => {
  expect((await countersign(["--help"])).stdout).toContain("Examples:")
  expect((await countersign(["serve", "--help"])).stdout).toContain("--read-only")
  expect((await countersign(["--version"])).stdout).toMatch(/^\d+\.\d+\.\d+\n$/)
})

it("gives examples whose document exists, and has the tools that they name", async () => {
  const document = "examples/shop.json"
  const examples = Object.values(COMMANDS)
    .flatMap((command) => command.examples)
    .join("\n")
  expect(new Set(examples.match(/(?<=--openapi )\S+/g))).toEqual(new Set([document]))
  const { stdout } = await countersign(["inspect", "--openapi", document], {
    cwd: join(import.meta.dirname, "../../.."),
  })
  for (const tool of examples.match(/\b\w+_order\b/g) ?? []) expect(stdout).toContain(`\n${tool} `)
})

describe("inspect", () => {
  it("shows a table of tools, what was skipped, and the list's size", async () => {
    const { stdout } = await countersign(["inspect", "--openapi", file(), "--effect", "me=create"])
    for (const line of [
      /^drop_orders +undeclared +yes +DELETE \/orders$/m,
      /^me +create +no/m,
      /^POST \/broken +The reference #\/gone/m,
      /a list of 7 in [\d.]+ kB/,
    ])
      expect(stdout).toMatch(line)
  })

  it("says what a rule has confirmed", async () => {
    const rules = [
      { match: "me", confirm: "ask" },
      { match: "get_order", when: "args.path.id > 5.0", confirm: "ask" },
    ]
    const config = writeFiles({ "rules.json": { openapi: file(), rules } })
    const { stdout } = await countersign(["inspect", "--config", config])
    expect(stdout).toMatch(/^me +read +yes /m)
    expect(stdout).toMatch(/^get_order +read +sometimes /m)
    expect(stdout).toContain("of which 2 run only once confirmed")
  })

  it("prints JSON, searches, and shows one tool without letting it steer the terminal", async () => {
    const inspect = async (...args: Array<string>) =>
      (await countersign(["inspect", "--openapi", file(), ...args])).stdout
    expect(JSON.parse(await inspect("--json", "--read-only"))).toMatchObject({
      tools: [
        { name: "get_order", method: "GET", path: "/orders/{id}", inputSchema: { type: "object" } },
        { name: "me" },
      ],
      skipped: [{ method: "POST", path: "/broken" }],
    })
    expect(await inspect("--search", "remove the orders")).toMatch(/^TOOL.*\ndrop_orders/)
    expect(await inspect("dropOrders")).toMatch(/Delete \\u001b\[2Jall orders[^]*confirmation_token/)
  })
})

it("call runs a read, and a destructive tool only with a yes", async () => {
  const api = await httpServer((response) => sendJson(response, { ok: true }))
  const call = (...args: Array<string>) =>
    countersign(["call", ...args, "--openapi", file(), "--base-url", api.url])
  expect(await call("get_order", "--args", '{"path": {"id": 9007199254740993}}')).toEqual({
    status: 0,
    stdout: '{"ok":true}\n',
    stderr: "",
  })
  expect(await call("get_order")).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("path is required"),
  })
  expect(await call("drop_orders")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining(`DELETE ${api.url}/orders`),
  })
  expect((await call("drop_orders", "--yes")).status).toBe(0)
  expect(api.seen.map(({ method, url }) => `${method} ${url}`)).toEqual([
    "GET /orders/9007199254740993",
    "DELETE /orders",
  ])
})

describe("countersign.yaml", () => {
  const inspectWith = (config: string | Uint8Array, ...args: Array<string>) =>
    countersign(["inspect", "--json", ...args], {
      cwd: dirname(writeFiles({ "countersign.yaml": config, "docs/api.json": document })),
    })

  it("holds what flags do, which add to it", async () => {
    const config =
      "\ufeffopenapi: docs/api.json\r\nexclude: me\r\npin:\r\nrules:\r\n  - {match: drop*, effect: create}\r\n"
    const { tools } = JSON.parse((await inspectWith(config, "--exclude", "get_order")).stdout)
    expect(tools).toMatchObject([{ name: "drop_orders", effect: "create" }])
  })

  it.each([
    ["read_only: true", "countersign.yaml:2: read_only is not known. Did you mean read-only?"],
    ["timeout: soon", "countersign.yaml:2: timeout must be a number"],
    ["rules:\n  - match: me\n    efect: read", "countersign.yaml:4: rules[0].efect is not known"],
    ["rules:\n  - match: me\n  - match: nothing", 'countersign.yaml:4: "nothing" matches no tool'],
    ["exclude:\n  - me\n  - nothing", 'countersign.yaml:4: "nothing" matches no tool'],
    ["rules:\n  - {match: me, redact: password}", 'countersign.yaml:3: redact: "password" is not JSONPath'],
    ["rules:\n  - match: *\n    effect: read", "countersign.yaml:3: YAML takes a leading * for an alias"],
    ["exclude: *_orders", "countersign.yaml:2: YAML takes a leading * for an alias"],
    ["tools: all\ntools: search", "countersign.yaml:3: This cannot be read as YAML: duplicated mapping key"],
  ])("names the line of %j", async (lines, message) => {
    expect(await inspectWith(`openapi: docs/api.json\n${lines}\n`)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(message),
    })
  })

  it("is not read from the current folder when a document is named", async () => {
    expect((await inspectWith("nonsense: true", "--openapi", file())).status).toBe(0)
  })
})

it("connect writes an entry with absolute paths, and no secret", async () => {
  const cwd = dirname(file())
  await countersign(
    ["connect", "claude-code", "--openapi", "api.json", "--base-url", "https://api.test", "--read-only"],
    { cwd, env: { COUNTERSIGN_TOKEN: "the-credential" } },
  )
  const written = readFileSync(join(cwd, ".mcp.json"), "utf8")
  expect(JSON.parse(written).mcpServers.countersign.args.slice(1)).toEqual([
    "serve",
    "--openapi",
    join(cwd, "api.json"),
    "--base-url",
    "https://api.test",
    "--read-only",
  ])
  expect([written.includes("COUNTERSIGN_TOKEN"), written.includes("the-credential")]).toEqual([true, false])
})

it("connect refuses a document that does not exist", async () => {
  expect(await countersign(["connect", "vscode", "--print", "--openapi", "/missing.yaml"])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("Cannot read /missing.yaml"),
  })
})

it("call says that --yes is not a person's word", async () => {
  const args = ["--openapi", file(), "--base-url", "https://api.test", "--confirm", "ask", "--yes"]
  expect(await countersign(["call", "drop_orders", ...args])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("--yes does not count"),
  })
})

it("doctor proves the credential with a read, or says what to change", async () => {
  const api = await httpServer((response, { url, headers }) =>
    sendJson(
      response,
      {},
      !url.startsWith("/v1/") ? 404 : headers.authorization === "Bearer good" ? 200 : 401,
    ),
  )
  const doctor = (base: string, COUNTERSIGN_TOKEN: string) =>
    countersign(["doctor", "--openapi", file(), "--base-url", api.url + base], { env: { COUNTERSIGN_TOKEN } })
  expect(await doctor("/v1", "good")).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/ok +Credential +GET \/me works with it/),
  })
  expect(await doctor("/v1", "wrong")).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/problem +Credential.*401.*as a Bearer token/),
  })
  expect(await doctor("", "good")).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("Check that the base URL"),
  })
  expect(api.seen.filter(({ method }) => method === "DELETE")).toEqual([])
})

it("doctor blames the approval, and not the credential, for approvers whom nobody can identify", async () => {
  const api = await httpServer((response, { headers }) =>
    sendJson(response, {}, headers.authorization ? 200 : 401),
  )
  const config = writeFiles({
    "countersign.yaml": 'rules: [{ match: "DELETE /*", approvers: { groups: ops } }]',
  })
  const flags = ["--config", config, "--openapi", file(), "--base-url", api.url]
  const { stdout } = await countersign(["doctor", ...flags], { env: { COUNTERSIGN_TOKEN: "good" } })
  expect(stdout).toMatch(/ok +Credential.*problem +Approval +A rule's approvers needs/s)
})

it("doctor probes with a cheap read, and suggests a rule for POSTs that only read", async () => {
  const api = await httpServer((response, { headers }) =>
    sendJson(response, {}, headers.authorization ? 200 : 401),
  )
  const openapi = writeFiles({
    "api.json": documentOf({
      "GET /pprof/profile": {},
      "GET /token/lookup-self": {},
      "POST /orders/search": { operationId: "searchOrders" },
      "POST /search": { operationId: "createSavedSearch" },
      "POST /mail/read": { operationId: "mail" },
    }),
  })
  const flags = ["--openapi", openapi, "--base-url", api.url]
  const { stdout } = await countersign(["doctor", ...flags], { env: { COUNTERSIGN_TOKEN: "good" } })
  expect(stdout).toContain("GET /token/lookup-self works with it")
  expect(api.seen.map(({ url }) => url)).not.toContain("/pprof/profile")
  const [rules = ""] = /^rules:\n( .*\n)+/m.exec(stdout) ?? []
  expect(rules.match(/# .*/g)).toEqual(["# POST /orders/search"])
  const config = writeFiles({ "countersign.yaml": rules })
  expect((await countersign(["call", "search_orders", "--config", config, ...flags])).stdout).toContain("401")
})
