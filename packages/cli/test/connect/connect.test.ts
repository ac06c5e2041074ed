import { execFileSync } from "node:child_process"
import * as fs from "node:fs"
import { dirname, join } from "node:path"
import { expect, test } from "vitest"
import { UsageError } from "../../src/UsageError.ts"
import { type Changes, type ClientName, entry, laptop, TOKEN } from "./laptop.ts"

const stdio = (reference: string) => ({
  countersign: { type: "stdio", ...entry, env: { [TOKEN]: reference } },
})

test.each<[ClientName, unknown]>([
  ["claude-code", { mcpServers: stdio("${COUNTERSIGN_TOKEN:-}") }],
  ["cursor", { mcpServers: stdio("${env:COUNTERSIGN_TOKEN}") }],
  ["gemini", { mcpServers: { countersign: { ...entry, env: { [TOKEN]: "${COUNTERSIGN_TOKEN}" } } } }],
  ["codex", { mcp_servers: { countersign: { ...entry, env_vars: [TOKEN] } } }],
])("%s gets a reference to the secret, and a second run changes nothing", async (client, expected) => {
  const { run, config, path } = laptop(client)
  expect(await run()).not.toContain("planted")
  expect(config()).toEqual(expected)
  const { ino } = fs.statSync(path)
  expect(await run()).toContain("up to date")
  expect(fs.statSync(path).ino).toBe(ino)
  await run({ variables: [] })
  const { mcpServers, mcp_servers, servers } = config()
  expect(JSON.stringify(mcpServers ?? mcp_servers ?? servers)).not.toContain(TOKEN)
})

test.each<ClientName>(["claude-desktop", "inspector", "gemini"])(
  "%s gets its secrets from private files",
  async (client) => {
    const { run, config, text, home } = laptop(client)
    const env = { [TOKEN]: "planted-token", COUNTERSIGN_CLIENT_SECRET: `planted '#"\\n $x` }
    const output = await run({ variables: Object.keys(env) }, { env })
    expect(output + text()).not.toContain("planted")
    const stem = join(home, ".config/countersign/clients", client, "countersign")
    const envFile = `--env-file=${stem}.env`
    const { mcpServers } = config()
    // The client may pass on a token of its own environment, which would be a second credential.
    expect(mcpServers.countersign.env).toEqual({ [TOKEN]: "" })
    expect(mcpServers.countersign.args).toEqual([envFile, ...entry.args, "--token-file", `${stem}.token`])
    expect(fs.readFileSync(`${stem}.token`, "utf8")).toBe("planted-token\n")
    const loaded = execFileSync(process.execPath, [envFile, "-p", "process.env.COUNTERSIGN_CLIENT_SECRET"])
    expect(String(loaded)).toBe(`${env.COUNTERSIGN_CLIENT_SECRET}\n`)
    for (const type of ["env", "token"]) expect(fs.statSync(`${stem}.${type}`).mode & 0o777).toBe(0o600)
  },
)

const EXISTING = {
  cursor:
    '// mine\n{\n\t"mcpServers": {\n\t\t"other": {"command":"x", "env": {"KEY": "planted"}}, // why\n\t},\n}\n',
  vscode:
    '{\n\t"inputs": [\n\t\t{"id": "mine"} // why\n\t],\n\t"servers": {\n\t\t"other": {"url": "planted"} // why\n\t}\n}\n',
  codex:
    '# mine\nbig = 9007199254740993\nday = 2030-01-01\n\n[mcp_servers.other]\nenv = { KEY="planted" } # why\n',
}

test.each<keyof typeof EXISTING>(["cursor", "vscode", "codex"])(
  "%s keeps every line, the BOM, CRLF, the mode and a link",
  async (client) => {
    const before = `\uFEFF${EXISTING[client].replaceAll("\n", "\r\n")}`
    const { run, text, path, home } = laptop(client, before)
    const target = join(home, "dotfile")
    fs.renameSync(path, target)
    fs.symlinkSync(target, path)
    fs.chmodSync(target, 0o640)
    expect(await run()).not.toContain("planted")
    expect(text().split("\r\n")).toEqual(expect.arrayContaining(before.split("\r\n")))
    expect(text()).toContain("/srv/api.yaml")
    expect(text()).not.toMatch(/[^\r]\n|\n +/)
    expect([fs.lstatSync(path).isSymbolicLink(), fs.statSync(target).mode & 0o777]).toEqual([true, 0o640])
  },
)

test.each<[ClientName, string]>([
  [
    "gemini",
    '{"mcpServers":{"countersign":{"httpUrl":"planted","timeout":5,"env":{"A":"1","COUNTERSIGN_TOKEN":"planted"}}}}',
  ],
  [
    "codex",
    '[mcp_servers.countersign]\nurl = "planted"\ntimeout = 5\n[mcp_servers.countersign.env]\nA = "1"\nCOUNTERSIGN_TOKEN = "planted"\n',
  ],
  ["codex", 'mcp_servers = { countersign = { command = "planted", timeout = 5, env = { A = "1" } } }'],
])("%s keeps the user's own settings in an earlier entry (%#)", async (client, before) => {
  const { run, config, text } = laptop(client, before)
  expect((await run()) + text()).not.toContain("planted")
  expect((config().mcpServers ?? config().mcp_servers).countersign).toMatchObject({
    ...entry,
    timeout: 5,
    env: { A: "1" },
  })
})

test.each<[ClientName, string]>([
  ["cursor", ""],
  ["cursor", "// nothing yet"],
  ["cursor", "{}"],
  ["cursor", '{"mcpServers": null}'],
  ["codex", 'mcp_servers = { other = { command = "x" } }'],
  ["codex", 'mcp_servers.other.command = "x"'],
])("%s takes the file %j, and an argument with quotes", async (client, before) => {
  const { run, config } = laptop(client, before)
  const args = ['C:\\new "folder"\\é\n']
  await run({ args })
  expect((config().mcpServers ?? config().mcp_servers).countersign.args).toEqual(args)
})

test.each<[ClientName, string | Buffer, string]>([
  ["vscode", '{\n  "servers": planted }', "line 2, column 14"],
  ["vscode", "[]", "does not hold an object"],
  ["vscode", '{"servers": []}', '"servers" is not an object'],
  ["codex", "[mcp_servers.countersign]\nenv_vars = 1", '"env_vars" is not a list'],
  ["vscode", '{"servers": {}, "servers": {}}', "twice"],
  ["vscode", Buffer.from("\uFEFF{}", "utf16le"), "UTF-8"],
  ["codex", 'a = 1\nkey = "planted', "not valid TOML at line 2"],
])("%s refuses a broken file and leaves it (%#)", async (client, before, cause) => {
  const { run, path } = laptop(client, before)
  const error = await run().catch((thrown: unknown) => thrown)
  expect(error).toBeInstanceOf(UsageError)
  expect(String(error)).toContain(cause)
  expect(String(error)).not.toContain("planted")
  expect(fs.readFileSync(path)).toEqual(Buffer.from(before))
})

test("printing and declining write nothing, and --yes asks nothing", async () => {
  const { run, home, path } = laptop("inspector")
  const ask = async () => "n"
  expect(JSON.parse(await run({ print: true })).mcpServers.countersign.command).toBe(entry.command)
  expect(await run({}, { ask })).toContain("Nothing was written")
  expect(fs.readdirSync(home)).toEqual([])
  await run({ yes: true }, { ask })
  expect(fs.existsSync(path)).toBe(true)
})

test("a change made while it asks is not overwritten", async () => {
  const { run, path, text } = laptop("cursor", "{}")
  const ask = () => fs.promises.writeFile(path, '{"new":1}').then(() => "y")
  await expect(run({}, { ask })).rejects.toThrow("just changed")
  expect(text()).toBe('{"new":1}')
})

test.each<[Changes, string]>([
  [{ client: "emacs" }, "Choose one of: claude-desktop"],
  [{ name: "a.b" }, "--name"],
  [{ args: ["https://api.example/?key=planted-token"] }, "holds a credential"],
  [{ args: ["--base-url=https://me:word@api.example"] }, "holds a credential"],
  [{ variables: ["COUNTERSIGN_CLIENT_SECRET"] }, "COUNTERSIGN_CLIENT_SECRET is empty"],
])("refuses %j", async (options, cause) => {
  const { run, home } = laptop("claude-desktop")
  await expect(run(options)).rejects.toThrow(cause)
  expect(fs.readdirSync(home)).toEqual([])
})

const desktop = { XDG_STATE_HOME: "/state", BROWSER: "firefox", DISPLAY: ":0" }

test.each<[ClientName, object]>([
  ["codex", { env_vars: [...Object.keys(desktop), "XAUTHORITY"] }],
  ["claude-desktop", { env: desktop }],
  ["cursor", { type: "stdio", env: desktop }],
  ["claude-code", { type: "stdio" }],
])("%s starts the server with the shell's ledger and browser", async (client, expected) => {
  const { run, config } = laptop(client)
  await run({ variables: [] }, { env: { ...desktop, XAUTHORITY: "/run/auth", EDITOR: "vi" } })
  const { mcp_servers, mcpServers = mcp_servers } = config()
  expect(mcpServers.countersign).toEqual({ ...entry, ...expected })
})

test("VS Code reads each folder's secret from a file of its own", async () => {
  const { run, config, home } = laptop("vscode")
  await run()
  await run({}, { cwd: join(home, "another"), env: { [TOKEN]: "another-token" } })
  const [flag, file] = config().servers.countersign.args.slice(-2)
  expect([flag, fs.readFileSync(file, "utf8")]).toEqual(["--token-file", "planted-token\n"])
})

test("VS Code's entry asks for no input, even if an earlier one did", async () => {
  const earlier = { servers: { countersign: { env: { [TOKEN]: `\${input:countersign.${TOKEN}}` } } } }
  const { run, config } = laptop("vscode", JSON.stringify(earlier))
  expect(await run({}, { env: {} })).toContain("set COUNTERSIGN_TOKEN and run connect again")
  expect(config()).toEqual({ servers: { countersign: { type: "stdio", ...entry } } })
})

test.each<ClientName>(["claude-code", "gemini"])(
  "%s cannot expand a secret into an argument",
  async (client) => {
    const { run, config } = laptop(client)
    await run({ args: ["X-Key: ${KEY}", "echo $HOME", "5$"] })
    const dollar = "${COUNTERSIGN_DOLLAR:-$}"
    expect(config().mcpServers.countersign.args).toEqual([
      `X-Key: ${dollar}{KEY}`,
      `echo ${dollar}HOME`,
      "5$",
    ])
  },
)

const PACKAGED =
  "AppData/Local/Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude/claude_desktop_config.json"
const ROAMING = "AppData/Roaming/Claude/claude_desktop_config.json"

test.each([
  [["AppData/Local/Packages/Other_1/file"], ROAMING],
  [["AppData/Local/Packages/Claude_pzs8sxrjxfjjc/file"], PACKAGED],
  [["AppData/Local/Packages/Claude_pzs8sxrjxfjjc/file", ROAMING], ROAMING],
  [[PACKAGED, ROAMING], PACKAGED],
])("on Windows with %j, Claude Desktop reads %s", async (files, read) => {
  const { run, home } = laptop("claude-desktop")
  for (const file of files) {
    fs.mkdirSync(dirname(join(home, file)), { recursive: true })
    fs.writeFileSync(join(home, file), "{}")
  }
  await run({}, { platform: "win32" })
  expect(fs.readFileSync(join(home, read), "utf8")).toContain("/srv/api.yaml")
})

const openBrowser = async () => true

test.each<[ClientName, Changes["options"], RegExp]>([
  ["claude-code", {}, /approve the server "countersign".*asked, in Claude Code\.$/s],
  ["codex", { confirmations: { level: "auto" } }, /asked, in Codex CLI\.$/],
  [
    "vscode",
    { confirmations: { level: "approval" } },
    /trust the workspace.*page that opens in your browser\.$/s,
  ],
  ["cursor", { confirmations: { level: "token" } }, /Nobody is asked/],
  ["cursor", { rules: [{ match: "*", confirm: "token" }] }, /rules say otherwise/],
  ["gemini", { confirmations: { terminal: "local" } }, /trust the folder.*decide at a terminal/s],
  ["gemini", { confirmations: { level: "auto" } }, /model confirms a destructive call itself/],
  ["gemini", {}, /call is refused/],
  ["claude-desktop", { confirmations: { openBrowser, terminal: "local" } }, /browser, or at a terminal/],
])("%s with %j ends with its trust step, and who is asked", async (client, options = {}, words) => {
  expect(await laptop(client).run({ options })).toMatch(words)
})
