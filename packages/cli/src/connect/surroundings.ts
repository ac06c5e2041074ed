import { PG_TLS_VARIABLES } from "../settings/postgresTls.ts"
import type { Client } from "./clients.ts"

/** By these a server finds its ledger, its stored sign-ins, its way out and a browser to show its page in. */
const LASTING = [
  "XDG_STATE_HOME",
  "XDG_CONFIG_HOME",
  "NODE_EXTRA_CA_CERTS",
  "BROWSER",
  "DISPLAY",
  "WAYLAND_DISPLAY",
  "XDG_RUNTIME_DIR",
  "XDG_CURRENT_DESKTOP",
  "WSL_DISTRO_NAME",
]

const PROXIES = ["HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"].flatMap((name) => [name, name.toLowerCase()])

/** These change at each login, so they are passed on by name or not at all. */
const OF_THIS_LOGIN = ["XAUTHORITY", "DBUS_SESSION_BUS_ADDRESS", "WSL_INTEROP", "VSCODE_IPC_HOOK_CLI"]

/** Those that are set here, and that this client would keep from the server. */
export function surroundingsFor(client: Client, env: NodeJS.ProcessEnv): Record<string, string> {
  if (!client.filtersVariables) return {}
  const names = [
    ...LASTING,
    // A proxy's URL may hold a password, which must not be written into the client's file.
    ...(client.secrets.by === "forwarding"
      ? [...OF_THIS_LOGIN, ...PROXIES]
      : PROXIES.filter((name) => !env[name]?.includes("@"))),
    ...(env.COUNTERSIGN_DATABASE_URL ? [...Object.keys(PG_TLS_VARIABLES), "PGREQUIRESSL"] : []),
  ]
  return Object.fromEntries(names.flatMap((name) => (env[name] ? [[name, env[name]]] : [])))
}
