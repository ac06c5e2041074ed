// After a change to a setting, an example or an output, run this file with --update to rewrite the pages.
import { existsSync, readdirSync } from "node:fs"
import { dirname, join } from "node:path"
import type { RunningHotel } from "@countersign/hotel-api"
import { format } from "oxfmt"
import { beforeAll, describe, expect, it } from "vitest"
import { startTestHotel } from "../../../hotel-api/test/hotel.ts"
import { makeMemoryStore } from "../../../core/src/ledger/memoryStore.ts"
import { documentOf, parameter, writeFiles } from "../../../openapi/test/support.ts"
import { COMMANDS, flagsOf } from "../../src/commands.ts"
import { readConfig } from "../../src/settings/configFile.ts"
import { CONFIG_SCHEMA } from "../../src/settings/configSchema.ts"
import { parseFlags } from "../../src/settings/parse.ts"
import { countersign } from "../support.ts"
import { playWalkthrough, runOnHotel, withRealOutput } from "./onHotel.ts"
import { blocksOf, filled, PAGES, read, ROOT, wordsOf } from "./pages.ts"
import { LIBRARY_OPTIONS, REFERENCE } from "./reference.ts"

let hotel: RunningHotel
beforeAll(async () => {
  hotel = await startTestHotel()
  return hotel.close
})

function checkCommand(line: string): void {
  const [name = "", ...args] = wordsOf(line)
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

const leadsSomewhere = (path: string, anchor: string | undefined) =>
  existsSync(join(ROOT, path)) && (!anchor || anchorsOf(path).includes(anchor))

describe.each(PAGES)("%s", (page) => {
  const text = read(page)

  it("has true copies of the examples, real output and today's settings", async () => {
    const parts = page === "docs/walkthrough.md" ? await playWalkthrough(hotel) : REFERENCE
    const fresh = filled(await withRealOutput(hotel, text), (name) => parts[name] ?? read(name))
    const { code } = await format(page, fresh, JSON.parse(read(".oxfmtrc.json")))
    await expect(code).toMatchFileSnapshot(join(ROOT, page))
  })

  it("has commands that parse, and links that lead somewhere", () => {
    const script = blocksOf(text, "sh")
      .join("")
      .replace(/\\\n|#.*/g, "")
    for (const [, line = ""] of script.matchAll(/(?:^|\s)countersign(?:\.js)? ([a-z][^|>\n]*)/g))
      if (!line.startsWith("deploy/")) checkCommand(line)
    const broken = [...text.matchAll(/(?:\]\(|src=")(?!https?:)([^)"#]*)(?:#([^)]*))?/g)].filter(
      ([, path, anchor]) => !leadsSomewhere(path ? join(dirname(page), path) : page, anchor),
    )
    expect(broken.map(([link]) => link)).toEqual([])
  })
})

it("every page can be reached from the README or a guide", () => {
  const entrances = ["README.md", "docs/alone.md", "docs/team.md"].map(read).join("")
  const pages = PAGES.filter((page) => page !== "README.md")
  expect(pages.filter((page) => !entrances.includes(page.replace("docs/", "")))).toEqual([])
})

it("the pages that the sources name are there", () => {
  const sources = readdirSync(join(ROOT, "packages")).flatMap((name) =>
    ["src", "scripts"].map((folder) => join("packages", name, folder)),
  )
  const named = [...sources, "bench", "deploy", "scripts", "examples/settings"]
    .filter((folder) => existsSync(join(ROOT, folder)))
    .flatMap((folder) =>
      readdirSync(join(ROOT, folder), { recursive: true, encoding: "utf8" }).map((file) =>
        join(folder, file),
      ),
    )
    .filter((file) => /\.(ts|js|yaml|conf)$/.test(file) && !file.includes("node_modules"))
    .flatMap((file) => [...read(file).matchAll(/(docs\/[\w./-]+\.(?:md|json|png))(?:#([\w-]+))?/g)])
  expect(named).not.toEqual([])
  expect(
    named.filter(([, path = "", anchor]) => !leadsSomewhere(path, anchor)).map(([link]) => link),
  ).toEqual([])
})

it("the guide's commands work on the demo hotel", async () => {
  const lines = blocksOf(read("docs/alone.md"), "sh").flatMap((block) => block.trim().split("\n"))
  for (const line of lines)
    expect([line, await runOnHotel(hotel, line.replace("countersign ", ""))]).toMatchObject([
      line,
      { status: 0 },
    ])
})

it.each(blocksOf(read("docs/rules.md"), "yaml"))("the demo hotel takes %j", async (settings) => {
  expect(await runOnHotel(hotel, "inspect", settings)).toMatchObject({ status: 0 })
})

it("the guide's undo rule restores a room's status, once, and overwrites no later change", async () => {
  const rule = blocksOf(read("docs/rules.md"), "yaml").find((settings) => settings.includes("undo:"))
  const answerTo = async (line: string) => JSON.parse((await runOnHotel(hotel, line, rule)).printed)
  const path = '"path":{"id":"unit_106"}'
  const set = await answerTo(
    `call housekeeping_set_status --args '{${path},"body":{"status":"clean"}}' --yes`,
  )
  expect(set.housekeeping_status).toBe("clean")
  await answerTo(`undo ${set._response.outcome.id} --yes`)
  expect(await answerTo(`call units_get --args '{${path}}'`)).toMatchObject({
    housekeeping_status: "out_of_order",
  })

  const again = async () => (await runOnHotel(hotel, `undo ${set._response.outcome.id} --yes`, rule)).printed
  expect(await again()).toContain("is back at its earlier value already")
  await answerTo(`call housekeeping_set_status --args '{${path},"body":{"status":"dirty"}}' --yes`)
  expect(await again()).toContain("has been changed again since")
})

it("the library's page names every option, and every method of a ledger's store", () => {
  const { now: _now, ...stores } = makeMemoryStore()
  const names = [
    ...LIBRARY_OPTIONS.map(({ path }) => path.split(".").at(-1)),
    ...Object.entries(stores).flatMap(([store, methods]) =>
      Object.keys(methods).map((one) => `${store}.${one}`),
    ),
  ]
  const quoted = (read("docs/library.md").match(/`[^`\n]+`/g) ?? []).join(" ")
  expect(names.filter((name) => !new RegExp(`[\`.]${name}[\`(]`).test(quoted))).toEqual([])
})

it("the help's examples parse", () => {
  for (const { examples } of Object.values(COMMANDS)) examples.forEach(checkCommand)
})

it("the published schema is the one in use", async () => {
  await expect(`${JSON.stringify(CONFIG_SCHEMA, null, 2)}\n`).toMatchFileSnapshot(
    join(ROOT, "docs/countersign.schema.json"),
  )
})

it.each(["two-apis", "github", "gitea", "kubernetes", "vault"])(
  "the settings for %s are valid",
  async (name) => {
    expect((await readConfig(join(ROOT, `examples/settings/${name}.yaml`))).rules).not.toEqual([])
  },
)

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
