import type { Client } from "./clients.ts"
import { UnexpectedShape } from "./ConfigFile.ts"
import { isTable, type Table } from "./Format.ts"

/** A server that the client starts. */
export interface LocalServer {
  /** Node, and its arguments from the bin on. Every path is absolute. */
  readonly command: string
  readonly args: ReadonlyArray<string>
  /** The names of the secret variables that it needs. */
  readonly variables: ReadonlyArray<string>
  /** Variables that are no secret and say what it serves. */
  readonly settings?: Readonly<Record<string, string>>
}

/** Makes an entry from the earlier one of its name. What the user added to that, such as a timeout, stays. */
export type Entry = (earlier: Table) => Table

const LOCAL_KEYS = ["command", "args", "cwd", "env", "env_vars", "envFile"]

/** An address, and all that is sent to it, in any of the clients. */
const REMOTE_KEYS = [
  "url",
  "httpUrl",
  "headers",
  "headersHelper",
  "http_headers",
  "env_http_headers",
  "bearer_token_env_var",
  "auth",
  "oauth",
]

export const TOKEN = "COUNTERSIGN_TOKEN"

const OUR_VARIABLE = /^(COUNTERSIGN|GUESTCRAFT)_/

export const withEntry = (config: Table, { serversKey }: Client, name: string, entry: Entry): Table => {
  const servers = tableAt(config, serversKey)
  return { ...config, [serversKey]: { ...servers, [name]: entry(tableAt(servers, name)) } }
}

/** `surroundings` are variables that are no secret, and that the client would not pass on by itself. */
export const localEntry =
  (client: Client, server: LocalServer, surroundings: Readonly<Record<string, string>>): Entry =>
  (earlier) => {
    const forwards = client.secrets.by === "forwarding"
    const env = { ...environment(tableAt(earlier, "env"), client, server), ...(!forwards && surroundings) }
    const theirs = listAt(earlier, "env_vars").filter((name) => !OUR_VARIABLE.test(String(name)))
    const forwarded = forwards
      ? [...new Set([...theirs, ...server.variables, ...Object.keys(surroundings)])]
      : []
    return {
      ...without(earlier, (key) => [...REMOTE_KEYS, "type", "env", "env_vars"].includes(key)),
      ...(client.typed.includes("stdio") && { type: "stdio" }),
      command: server.command,
      args: client.expandsArguments ? server.args.map(unexpandable) : server.args,
      ...(Object.keys(env).length > 0 && { env }),
      ...(forwarded.length > 0 && { env_vars: forwarded }),
    }
  }

/**
 * The server fills in a `${KEY}` itself. Expanded by the client, that secret would stand on the command line.
 * These clients have no escape, so a `$` is written as the default of a variable that nobody sets.
 */
const unexpandable = (arg: string) => arg.replace(/\$(?=[\w{])/g, () => "${COUNTERSIGN_DOLLAR:-$}")

const environment = (earlier: Table, { secrets }: Client, { variables, settings }: LocalServer): Table => {
  // What an earlier run wrote would compete with the credential and the instance that are chosen now.
  const isStale = (variable: string) =>
    variables.includes(variable) ||
    variable.startsWith("GUESTCRAFT_") ||
    (OUR_VARIABLE.test(variable) && /^(\$\{|$)/.test(String(earlier[variable])))
  const references =
    secrets.by === "expansion" ? variables.map((name) => [name, secrets.reference(name)]) : []
  return { ...without(earlier, isStale), ...settings, ...Object.fromEntries(references) }
}

/** `bearer` is what sends the key. Without it, the client signs in. */
export const remoteEntry =
  (client: Client, url: string, bearer: Table | undefined): Entry =>
  (earlier) => {
    // What was sent to one address must not go to another.
    const dropped = [...LOCAL_KEYS, "type", ...(earlier.url === url ? [] : REMOTE_KEYS)]
    const kept = without(earlier, (key) => dropped.includes(key))
    const headers = { ...withoutOurKey(tableAt(kept, "headers")), ...tableAt(bearer ?? {}, "headers") }
    return {
      ...without(withoutOurKey(kept), (key) => key === "headers"),
      ...(client.typed.includes("http") && { type: "http" }),
      url,
      ...bearer,
      ...(Object.keys(headers).length > 0 && { headers }),
    }
  }

const withoutOurKey = (table: Table): Table =>
  without(table, (key) => typeof table[key] === "string" && table[key].includes(TOKEN))

const without = (table: Table, unwanted: (key: string) => boolean): Table =>
  Object.fromEntries(Object.entries(table).filter(([key]) => !unwanted(key)))

const tableAt = (table: Table, key: string): Table => {
  const value = table[key] ?? {}
  if (!isTable(value)) throw new UnexpectedShape(`"${key}" is not an object`)
  return value
}

const listAt = (table: Table, key: string): ReadonlyArray<unknown> => {
  const value = table[key] ?? []
  if (!Array.isArray(value)) throw new UnexpectedShape(`"${key}" is not a list`)
  return value
}
