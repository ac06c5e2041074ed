import * as fs from "node:fs"
import { dirname, join } from "node:path"
import { parse as parseToml } from "@decimalturn/toml-patch"
import { parse as parseJson } from "jsonc-parser"
import { connect, type ConnectIo, type ConnectOptions } from "../../src/connect/connect.ts"
import type { LocalOptions } from "../../src/connect/Setup.ts"
import { scratchFolder } from "../credentials/scratch.ts"

export const TOKEN = "COUNTERSIGN_TOKEN"
export const entry = {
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
export type ClientName = keyof typeof FILES

export type Changes = Partial<Omit<ConnectOptions, "server"> & LocalOptions & { url: string }>

/** A home folder, with this in the client's file. */
export const laptop = (client: ClientName, content?: string | Buffer) => {
  const home = scratchFolder()
  const path = join(home, FILES[client])
  if (content !== undefined) {
    fs.mkdirSync(dirname(path), { recursive: true })
    fs.writeFileSync(path, content)
  }
  const run = async (changes: Changes = {}, io: Partial<ConnectIo> = {}) => {
    const lines: Array<string> = []
    const machine = {
      env: { [TOKEN]: "planted-token" },
      cwd: join(home, "project"),
      home,
      platform: "darwin",
    } as const
    await connect(
      {
        client,
        print: false,
        ...changes,
        server: changes.url ?? { ...entry, variables: [TOKEN], options: {}, ...changes },
      },
      { ...machine, print: (line) => lines.push(line), ...io },
    )
    return lines.join("\n")
  }
  const text = () => fs.readFileSync(path, "utf8")
  return { home, path, run, text, config: () => (client === "codex" ? parseToml(text()) : parseJson(text())) }
}
