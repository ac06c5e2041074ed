import { existsSync, readdirSync } from "node:fs"
import { join, resolve } from "node:path"
import type { Table } from "./Format.ts"

export interface Machine {
  readonly env: NodeJS.ProcessEnv
  readonly cwd: string
  readonly home: string
  readonly platform: NodeJS.Platform
}

/** How a secret reaches a local server without standing in the client's file. */
export type SecretPassing =
  /** The client expands a reference in the entry's `env` from its own environment. */
  | { readonly by: "expansion"; readonly reference: (variable: string) => string }
  /** The client forwards the variables that the entry's `env_vars` names. */
  | { readonly by: "forwarding" }
  /** The client has no way of its own that always works. */
  | { readonly by: "file" }

/** How a client is pointed at a URL. */
export interface RemoteForm {
  /** What an entry holds to send a variable's value as its bearer. Absent if the client cannot. */
  readonly bearer?: (variable: string) => Table
  /** What the user does to start an OAuth sign-in. */
  readonly signIn: (name: string) => string
}

export interface Client {
  readonly title: string
  readonly file: (machine: Machine) => string
  /** Set when each folder has a file of its own. */
  readonly isPerFolder?: boolean
  readonly syntax: "json" | "toml"
  readonly serversKey: string
  /** The transports whose entries state their `type`. */
  readonly typed: ReadonlyArray<Transport>
  readonly secrets: SecretPassing
  /** Its form for a URL, or what to do since its file has none. */
  readonly remote: RemoteForm | { readonly instead: string }
  /** The transports over which it is known to put a server's question to its user. */
  readonly asks: ReadonlyArray<Transport>
  /** What the user does before it uses a new entry. */
  readonly trust: (name: string) => string
  /** Set when it starts a server with only a few of the variables that the user's shell has. */
  readonly filtersVariables?: boolean
  /** Set when it expands `${NAME}` and `${NAME:-default}` in an entry's arguments. */
  readonly expandsArguments?: boolean
  /** Set when it expands a variable's value again, and so would drop `$word` from a secret. */
  readonly expandsTwice?: boolean
}

export type Transport = "stdio" | "http"

const applicationData = ({ env, home, platform }: Machine) => {
  if (platform === "darwin") return join(home, "Library", "Application Support")
  if (platform === "win32") return env.APPDATA || join(home, "AppData", "Roaming")
  return env.XDG_CONFIG_HOME || join(home, ".config")
}

/** What Windows shows Claude Desktop's MSIX package in place of the application data. */
function packagedData({ env, home, platform }: Machine): Array<string> {
  const packages = join(env.LOCALAPPDATA || join(home, "AppData", "Local"), "Packages")
  if (platform !== "win32" || !existsSync(packages)) return []
  return readdirSync(packages)
    .filter((name) => name.startsWith("Claude_"))
    .map((name) => join(packages, name, "LocalCache", "Roaming"))
}

/** A package reads its own copy, or else the usual file. So a new copy would hide the servers in that. */
function claudeDesktopFile(machine: Machine): string {
  const fileIn = (folder: string) => join(folder, "Claude", "claude_desktop_config.json")
  const [packaged, usual] = [packagedData(machine).map(fileIn), fileIn(applicationData(machine))]
  return [...packaged, usual].find((file) => existsSync(file)) ?? packaged[0] ?? usual
}

// Without a default, an unset variable arrives as the reference's own text.
const shellReference = (variable: string) => `\${${variable}:-}`
const editorReference = (variable: string) => `\${env:${variable}}`

const bearerHeader = (reference: (variable: string) => string) => (variable: string) => ({
  headers: { Authorization: `Bearer ${reference(variable)}` },
})

const whenPrompted = () => "do so when prompted"

const usual = { syntax: "json", serversKey: "mcpServers", typed: ["stdio", "http"] } as const

export const clients: ReadonlyMap<string, Client> = new Map(
  Object.entries<Client>({
    "claude-desktop": {
      ...usual,
      title: "Claude Desktop",
      file: claudeDesktopFile,
      typed: [],
      secrets: { by: "file" },
      remote: {
        instead:
          "Add the URL in the app, as a custom connector. That connects from Anthropic's servers, so the URL must be reachable from the internet.",
      },
      asks: [],
      trust: () => "Quit Claude Desktop, which closing its window does not do, and start it again.",
      filtersVariables: true,
    },
    "claude-code": {
      ...usual,
      title: "Claude Code",
      file: ({ cwd }) => join(cwd, ".mcp.json"),
      isPerFolder: true,
      secrets: { by: "expansion", reference: shellReference },
      remote: { bearer: bearerHeader(shellReference), signIn: () => 'type "/mcp" and choose it' },
      asks: ["stdio", "http"],
      trust: (name) => `Start Claude Code in this folder, and approve the server "${name}" when it asks.`,
      expandsArguments: true,
    },
    cursor: {
      ...usual,
      title: "Cursor",
      file: ({ home }) => join(home, ".cursor", "mcp.json"),
      typed: ["stdio"],
      secrets: { by: "expansion", reference: editorReference },
      remote: { bearer: bearerHeader(editorReference), signIn: whenPrompted },
      asks: ["stdio"],
      trust: (name) => `Restart Cursor, and see that "${name}" is switched on in its list of MCP servers.`,
      filtersVariables: true,
    },
    vscode: {
      ...usual,
      title: "VS Code",
      file: ({ cwd }) => join(cwd, ".vscode", "mcp.json"),
      isPerFolder: true,
      serversKey: "servers",
      // It can prompt for a secret, but then keeps the server from its Copilot harness.
      secrets: { by: "file" },
      remote: { bearer: bearerHeader(editorReference), signIn: whenPrompted },
      asks: ["stdio"],
      trust: () => "Open this folder in VS Code, and trust the workspace when it asks.",
      filtersVariables: true,
    },
    codex: {
      title: "Codex CLI",
      file: ({ env, cwd, home }) => resolve(cwd, env.CODEX_HOME || join(home, ".codex"), "config.toml"),
      syntax: "toml",
      serversKey: "mcp_servers",
      typed: [],
      secrets: { by: "forwarding" },
      remote: {
        bearer: (variable) => ({ bearer_token_env_var: variable }),
        signIn: (name) => `run "codex mcp login ${name}"`,
      },
      asks: ["stdio"],
      trust: () => "Restart Codex CLI. It starts the server without asking, and /mcp shows when it is ready.",
      filtersVariables: true,
    },
    gemini: {
      ...usual,
      title: "Gemini CLI",
      file: ({ env, cwd, home }) => resolve(cwd, env.GEMINI_CLI_HOME || home, ".gemini", "settings.json"),
      typed: ["http"],
      secrets: { by: "expansion", reference: (variable) => `\${${variable}}` },
      remote: {
        bearer: bearerHeader(shellReference),
        signIn: (name) =>
          `type "/mcp auth ${name}". On a private network, first add "oauth": {"allowPrivateNetwork": true} to its entry`,
      },
      asks: [],
      trust: () => "Restart Gemini CLI, and trust the folder when it asks. In any other it uses no server.",
      expandsArguments: true,
      expandsTwice: true,
    },
    inspector: {
      ...usual,
      title: "The MCP Inspector",
      file: ({ home }) => join(home, ".mcp-inspector", "mcp.json"),
      secrets: { by: "file" },
      remote: { signIn: whenPrompted },
      asks: ["stdio"],
      trust: (name) => `Restart the MCP Inspector, and connect to "${name}".`,
      filtersVariables: true,
    },
  }),
)
