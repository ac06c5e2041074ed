import { PG_TLS_VARIABLES } from "../settings/postgresTls.ts"
import type { Client } from "./clients.ts"

/** By these a server finds the ledger that `approve` and `ledger` use, and a browser to show its page in. */
const LASTING = [
  "XDG_STATE_HOME",
  "BROWSER",
  "DISPLAY",
  "WAYLAND_DISPLAY",
  "XDG_RUNTIME_DIR",
  "XDG_CURRENT_DESKTOP",
  "WSL_DISTRO_NAME",
]

/** These change at each login, so they are passed on by name or not at all. */
const OF_THIS_LOGIN = ["XAUTHORITY", "DBUS_SESSION_BUS_ADDRESS", "WSL_INTEROP", "VSCODE_IPC_HOOK_CLI"]

/** Those that are set here, and that this client would keep from the server. */
export function surroundingsFor(client: Client, env: NodeJS.ProcessEnv): Record<string, string> {
  if (!client.filtersVariables) return {}
  const names = [
    ...LASTING,
    ...(client.secrets.by === "forwarding" ? OF_THIS_LOGIN : []),
    ...(env.COUNTERSIGN_DATABASE_URL ? [...Object.keys(PG_TLS_VARIABLES), "PGREQUIRESSL"] : []),
  ]
  return Object.fromEntries(names.flatMap((name) => (env[name] ? [[name, env[name]]] : [])))
}
