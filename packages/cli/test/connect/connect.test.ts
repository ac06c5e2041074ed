import { execFileSync } from "node:child_process"
import * as fs from "node:fs"
import { dirname, join } from "node:path"
import { parse as parseToml } from "@decimalturn/toml-patch"
import { parse as parseJson } from "jsonc-parser"
import { expect, test } from "vitest"
import { connect, type ConnectIo, type ConnectOptions } from "../../src/connect/connect.ts"
import { UsageError } from "../../src/UsageError.ts"
import { scratchFolder } from "../credentials/scratch.ts"

const TOKEN = "COUNTERSIGN_TOKEN"
const entry = {
  command: "/usr/bin/node",
  args: ["/opt/countersign.js", "serve", "--openapi", "/srv/api.yaml"],
}
const FILES = {
  "claude-desktop": "Library/Application Support/Claude/claude_desktop_config.json",
  "claude-code": "project/.mcp.json",
  cursor: ".cursor/mcp.json",
  vscode: "project/.vscode/mcp.json",
  codex: ".codex/config.toml",
  gemini: ".gemini/settings.json",
  inspector: ".mcp-inspector/mcp.json",
}
type ClientName = keyof typeof FILES

const laptop = (client: ClientName, content?: string | Buffer) => {
  const home = scratchFolder()
  const path = join(home, FILES[client])
  if (content !== undefined) {
    fs.mkdirSync(dirname(path), { recursive: true })
    fs.writeFileSync(path, content)
  }
  const run = async (options: Partial<ConnectOptions> = {}, io: Partial<ConnectIo> = {}) => {
    const lines: Array<string> = []
    const machine = {
      env: { [TOKEN]: "planted-token" },
      cwd: join(home, "project"),
      home,
      platform: "darwin",
    } as const
    await connect(
      { client, print: false, entry, variables: [TOKEN], ...options },
      { ...machine, print: (line) => lines.push(line), ...io },
    )
    return lines.join("\n")
  }
  const text = () => fs.readFileSync(path, "utf8")
  return { home, path, run, text, config: () => (client === "codex" ? parseToml(text()) : parseJson(text())) }
}

const stdio = (reference: string) => ({
  countersign: { type: "stdio", ...entry, env: { [TOKEN]: reference } },
})
const input = {
  type: "promptString",
  id: `countersign.${TOKEN}`,
  description: expect.any(String),
  password: true,
}

test.each<[ClientName, unknown]>([
  ["claude-code", { mcpServers: stdio("${COUNTERSIGN_TOKEN:-}") }],
  ["cursor", { mcpServers: stdio("${env:COUNTERSIGN_TOKEN}") }],
  ["vscode", { servers: stdio("${input:countersign.COUNTERSIGN_TOKEN}"), inputs: [input] }],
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
    expect(config().mcpServers.countersign.args).toEqual([
      envFile,
      ...entry.args,
      "--token-file",
      `${stem}.token`,
    ])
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
  await run({ entry: { ...entry, args } })
  expect((config().mcpServers ?? config().mcp_servers).countersign.args).toEqual(args)
})

test.each<[ClientName, string | Buffer, string]>([
  ["vscode", '{\n  "servers": planted }', "line 2, column 14"],
  ["vscode", "[]", "does not hold an object"],
  ["vscode", '{"servers": []}', '"servers" is not an object'],
  ["vscode", '{"inputs": {}}', '"inputs" is not a list'],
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

test.each<[Partial<ConnectOptions>, string]>([
  [{ client: "emacs" }, "Choose one of: claude-desktop"],
  [{ name: "a.b" }, "--name"],
  [{ entry: { ...entry, args: ["https://api.example/?key=planted-token"] } }, "holds a credential"],
  [{ entry: { ...entry, args: ["--base-url=https://me:word@api.example"] } }, "holds a credential"],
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
