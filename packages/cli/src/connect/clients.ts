import { join, resolve } from "node:path"

export interface Machine {
  readonly env: NodeJS.ProcessEnv
  readonly cwd: string
  readonly home: string
  readonly platform: NodeJS.Platform
}

/** How a secret reaches the server without standing in the client's file. */
export type SecretPassing =
  /** The client expands a reference in the entry's `env` from its own environment. */
  | { readonly by: "expansion"; readonly reference: (variable: string) => string }
  /** The client asks once for each of its `inputs`, and keeps the answer in its secret store. */
  | { readonly by: "input" }
  /** The client forwards the variables that the entry's `env_vars` names. */
  | { readonly by: "forwarding" }
  /** The client has no way of its own. */
  | { readonly by: "file" }

export interface Client {
  readonly title: string
  readonly file: (machine: Machine) => string
  readonly syntax: "json" | "toml"
  readonly serversKey: string
  /** Whether an entry states `type: "stdio"`. */
  readonly typed: boolean
  readonly secrets: SecretPassing
  /** Set when it starts a server with only a few of the variables that the user's shell has. */
  readonly filtersVariables?: boolean
  /** Set when it expands a variable's value again, and so would drop `$word` from a secret. */
  readonly expandsTwice?: boolean
}

const applicationData = ({ env, home, platform }: Machine) => {
  if (platform === "darwin") return join(home, "Library", "Application Support")
  if (platform === "win32") return env.APPDATA || join(home, "AppData", "Roaming")
  return env.XDG_CONFIG_HOME || join(home, ".config")
}

const usual = { syntax: "json", serversKey: "mcpServers", typed: true } as const

export const clients: ReadonlyMap<string, Client> = new Map(
  Object.entries<Client>({
    "claude-desktop": {
      ...usual,
      title: "Claude Desktop",
      file: (machine) => join(applicationData(machine), "Claude", "claude_desktop_config.json"),
      typed: false,
      secrets: { by: "file" },
      filtersVariables: true,
    },
    "claude-code": {
      ...usual,
      title: "Claude Code",
      file: ({ cwd }) => join(cwd, ".mcp.json"),
      // Without a default, an unset variable arrives as the reference's own text.
      secrets: { by: "expansion", reference: (variable) => `\${${variable}:-}` },
    },
    cursor: {
      ...usual,
      title: "Cursor",
      file: ({ home }) => join(home, ".cursor", "mcp.json"),
      secrets: { by: "expansion", reference: (variable) => `\${env:${variable}}` },
      filtersVariables: true,
    },
    vscode: {
      ...usual,
      title: "VS Code",
      file: ({ cwd }) => join(cwd, ".vscode", "mcp.json"),
      serversKey: "servers",
      secrets: { by: "input" },
    },
    codex: {
      title: "Codex CLI",
      file: ({ env, cwd, home }) => resolve(cwd, env.CODEX_HOME || join(home, ".codex"), "config.toml"),
      syntax: "toml",
      serversKey: "mcp_servers",
      typed: false,
      secrets: { by: "forwarding" },
      filtersVariables: true,
    },
    gemini: {
      ...usual,
      title: "Gemini CLI",
      file: ({ env, cwd, home }) => resolve(cwd, env.GEMINI_CLI_HOME || home, ".gemini", "settings.json"),
      typed: false,
      secrets: { by: "expansion", reference: (variable) => `\${${variable}}` },
      expandsTwice: true,
    },
    inspector: {
      ...usual,
      title: "the MCP Inspector",
      file: ({ home }) => join(home, ".mcp-inspector", "mcp.json"),
      secrets: { by: "file" },
      filtersVariables: true,
    },
  }),
)
