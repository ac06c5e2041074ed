import { existsSync, readdirSync, readFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { fileURLToPath } from "node:url"
import { REFUSAL_CODES } from "@countersign/core"
import { describe, expect, it } from "vitest"
import { documentOf, parameter, writeFiles } from "../../openapi/test/support.ts"
import { COMMANDS, flagsOf } from "../src/commands.ts"
import { readConfig } from "../src/settings/configFile.ts"
import { CONFIG_SCHEMA } from "../src/settings/configSchema.ts"
import { parseFlags } from "../src/settings/parse.ts"
import { countersign } from "./support.ts"

const ROOT = fileURLToPath(new URL("../../..", import.meta.url))
const read = (path: string) => readFileSync(join(ROOT, path), "utf8")
const pagesIn = (folder: string) =>
  readdirSync(join(ROOT, folder)).flatMap((name) => (name.endsWith(".md") ? [join(folder, name)] : []))

function checkCommand(line: string): void {
  const [name = "", ...args] = (line.match(/"[^"]*"|'[^']*'|\S+/g) ?? []).map((word) =>
    word.replace(/^(["'])(.*)\1$/, "$2"),
  )
  const command = COMMANDS[name]
  if (!command) throw new Error(`No such command: ${line}`)
  const { positionals } = parseFlags(args, flagsOf(command), ROOT)
  expect([line, positionals.length <= (command.maxPositionals ?? 0)]).toEqual([line, true])
}

const anchorsOf = (page: string) =>
  [...read(page).matchAll(/^#+ (.*)/gm)].map(([, heading = ""]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  )

describe.each([...pagesIn("."), ...pagesIn("docs")])("%s", (page) => {
  it("has commands that parse, true copies of the examples, and links that lead somewhere", () => {
    const text = read(page)
    for (const [, block = ""] of text.matchAll(/^```sh\n([^]*?)^```/gm)) {
      for (const [, line = ""] of block
        .replace(/\\\n|#.*/g, "")
        .matchAll(/(?:^|\s)countersign(?:\.js)? ([a-z][^#|>\n]*)/g))
        if (!/^(deploy|create|install)/.test(line)) checkCommand(line)
    }
    for (const [, example = "", copy] of text.matchAll(/<!-- (examples\/\S+) -->\s+```\w+\n([^]*?)^```/gm))
      expect(copy).toBe(read(example))
    for (const [link, path = "", anchor] of text.matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)) {
      const target = path ? join(dirname(page), path) : page
      expect([
        link,
        existsSync(join(ROOT, target)) && (!anchor || anchorsOf(target).includes(anchor)),
      ]).toEqual([link, true])
    }
  })
})

it("the manual lists every refusal's code", () => {
  const listed = [...read("docs/confirmation.md").matchAll(/^\| `(\w+)` +\| (.*?) +\|$/gm)]
  expect(Object.fromEntries(listed.map(([, code, meaning]) => [code, meaning]))).toMatchObject(REFUSAL_CODES)
})

it("the help's examples parse", () => {
  for (const { examples } of Object.values(COMMANDS)) examples.forEach(checkCommand)
})

// After adding a setting, run this file with --update.
it("the published schema is the one in use", async () => {
  await expect(`${JSON.stringify(CONFIG_SCHEMA, null, 2)}\n`).toMatchFileSnapshot(
    join(ROOT, "docs/countersign.schema.json"),
  )
})

it.each(["two-apis", "github", "gitea", "kubernetes"])("the settings for %s are valid", async (name) => {
  expect((await readConfig(join(ROOT, `examples/settings/${name}.yaml`))).rules).not.toEqual([])
})

it("the example overlay does what it says", async () => {
  const patch = { operationId: "change", parameters: [parameter("query", "validate_only")] }
  const openapi = writeFiles({
    "shop.json": documentOf({ "POST /orders/search": {}, "PATCH /orders/{id}": patch, "GET /internal": {} }),
  })
  const { stdout } = await countersign([
    "inspect",
    "--json",
    "--openapi",
    openapi,
    "--overlay",
    join(ROOT, "examples/settings/overlay.yaml"),
  ])
  expect(JSON.parse(stdout).tools).toMatchObject([
    { name: "search_orders", effect: "read" },
    { name: "change", permissions: [[["orders:write"]]] },
  ])
})
