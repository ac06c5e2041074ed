import { dirname, join } from "node:path"
import { decode, setting } from "@countersign/core"
import { createCountersignServers } from "@countersign/library"
import { connectClient, fakeApi } from "@countersign/testing"
import { describe, expect, it, onTestFinished } from "vitest"
import { documentOf, writeFiles } from "../../openapi/test/support.ts"
import { apiOptions } from "../src/settings/apiOptions.ts"
import { readConfig } from "../src/settings/configFile.ts"
import { confirmationOptions } from "../src/settings/confirmationOptions.ts"
import { loadSettings } from "../src/settings/load.ts"
import { parseFlags } from "../src/settings/parse.ts"
import { CONFIG_KEYS, SERVE_FLAGS } from "../src/settings/serveFlags.ts"

const configOf = (text: string) => readConfig(writeFiles({ "countersign.yaml": text }))
const flagsFrom = (line: string) => parseFlags(line.split(" "), SERVE_FLAGS, "/here").given

describe("flags", () => {
  it("become the library's options, in its units", async () => {
    const given = flagsFrom(
      "--openapi a.json --overlay b.yaml --overlay https://c.test/c --timeout 1.5 --max-answer-mb 2 --result-budget 3000 --tools all --read-only --confirm token --unknown-block 0",
    )
    expect(apiOptions(given, {})).toMatchObject({
      openapi: "/here/a.json",
      overlays: ["/here/b.yaml", "https://c.test/c"],
      callTimeoutMs: 1500,
      maxAnswerBytes: 2_097_152,
      resultBudget: 3000,
      listing: "all",
      readOnly: true,
    })
    expect(await confirmationOptions(given, {})).toMatchObject({ level: "token", blockMs: 0 })
  })

  it.each([
    ["--result-budget 10", "--result-budget must be a whole number from 2000 to 2000000."],
    ["--approval-timeout 0.5", "--approval-timeout must be a number from 1 to 86400."],
    ["--port 70000", "--port must be a whole number from 0 to 65535."],
    ["--port 80.5", "--port must be a whole number"],
    ["--rate-limit 0", "--rate-limit must be a number above 0."],
    ["--max-answer-mb Infinity", "--max-answer-mb must be a number of 0 or more."],
    ["--confirm aproval", "--confirm must be one of: auto, token, ask, approval."],
  ])("%s is refused by its name, in its own unit", (line, message) => {
    expect(() => flagsFrom(line)).toThrow(message)
  })
})

describe("countersign.yaml", () => {
  it.each([
    ["a closing bracket under its key", 'exclude: [\n  a,\n  "b c"\n]'],
    ["flow items that are not indented", 'exclude: [\na,\n"b c"]'],
    ["a quoted line that is not indented", 'exclude:\n  - a\n  - "b\nc"'],
    ["a merge", "<<: {exclude: [a, b c]}"],
    ["document markers", "---\nexclude: [a, b c]\n---\n"],
  ])("takes %s", async (_, text) => {
    expect((await configOf(text)).exclude).toEqual(["a", "b c"])
  })

  it("reads a number as text, and text as a number, as the setting wants", async () => {
    const text = 'client-id: 007\nscope: [1.10, 2]\ntimeout: 2.50\nport: "8080"\nread-only: "false"'
    expect(await configOf(text)).toMatchObject({
      "client-id": "007",
      scope: ["1.10", "2"],
      timeout: 2.5,
      port: 8080,
      "read-only": false,
    })
  })

  it("gives a rule the library's keys, and its line", async () => {
    const { rules } = await configOf(
      "rules:\n  - {match: a}\n\n  # Refunds\n  - match: b\n    when: args.n > 5.0\n    deny: true\n    reveal: $.key\n    dry-run: {parameter: dry}",
    )
    expect(rules?.[1]).toEqual({
      match: ["b"],
      at: expect.stringMatching(/countersign\.yaml:5$/),
      when: "args.n > 5.0",
      deny: true,
      reveal: ["$.key"],
      dryRun: { parameter: "dry" },
    })
  })

  it.each([
    ["pin:\nresult-budget: 10", ":2: result-budget must be a whole number from 2000"],
    ["rules:\n- match: confirm\n  confirm: aproval", ":3: rules[0].confirm must be one of"],
    ["rules:\n- match: a\n  deny:\n", ":3: rules[0].deny needs a value"],
    ["rules:\n- match: a\n  at: here", ":3: rules[0].at is not known"],
    ["rules:\n- match: a\n  dryRun: {}", ":3: rules[0].dryRun is not known. Did you mean dry-run?"],
    ["rules:\n- match: a\n  dry-run:\n    value: 1", ":3: rules[0].dry-run.parameter is required"],
    ["header: [\n  'A: b',\n  C: d\n]", ":3: header[1] must be text. If it is, put it in quotes."],
    [
      "path: /mcp\nallow-origin:\n- https://a.test\n- b.test",
      ':4: allow-origin[1] cannot be used. "b.test" is not an',
    ],
    ["- openapi: a", ":1: The file must be an object"],
    ["pin: a\n\tport: 1", ":2: This cannot be read as YAML"],
    ["rules: [{match: a, fixed: &a {body.b: *a}}]", "more than 100000 values"],
  ])("refuses %j", async (text, message) => {
    await expect(configOf(text)).rejects.toThrow(message)
  })

  it("names a value as it was written, in the file or as a flag", async () => {
    const config = writeFiles({
      "countersign.yaml": "openapi: a.json\nquery:\n  - a=1\n  - b\nca-file: no.pem",
    })
    const optionsWith = async (given: object) => apiOptions(await loadSettings({ config, ...given }, "/"), {})
    await expect(optionsWith({})).rejects.toThrow("countersign.yaml:5: ca-file: ")
    await expect(optionsWith({ "ca-file": join(dirname(config), "none.pem") })).rejects.toThrow(
      /^--ca-file: /,
    )
  })

  it("sends a fixed decimal with its digits, as a number or as text", async () => {
    const properties = {
      price: { type: "number", maximum: 11 },
      version: { type: "string" },
      code: { type: "string" },
    }
    const schema = { type: "object", properties, additionalProperties: true }
    const openapi = documentOf({
      "POST /items": { operationId: "add", requestBody: { content: { "application/json": { schema } } } },
    })
    const { rules } = await configOf(
      "rules:\n- match: add\n  effect: create\n  fixed: {body.price: 10.50, body.version: 1.10, body.code: 007, body.free: [2.0]}",
    )
    const { baseUrl, fetch, requests } = fakeApi()
    const servers = createCountersignServers({ openapi, baseUrl, fetch, rules })
    onTestFinished(() => servers.close())
    await (await connectClient(servers)).call("add")
    expect(requests.map(({ text }) => text)).toEqual([
      '{"price":10.50,"version":"1.10","code":"007","free":[2.0]}',
    ])
  })
})

it("settings nest", () => {
  const nested = setting.record({ apis: setting.map(setting.record(CONFIG_KEYS)) })
  const writing = { placeOf: (steps: ReadonlyArray<unknown>) => steps.join("/"), locate: String }
  const { value, misfits } = decode(
    nested,
    { apis: { shop: { timeout: 0, rules: [{ match: "a" }] } } },
    { writing },
  )
  expect(misfits.map(({ steps }) => steps)).toEqual([["apis", "shop", "timeout"]])
  expect(value.apis?.shop?.rules).toEqual([{ match: ["a"], at: "apis/shop/rules/0" }])
})
