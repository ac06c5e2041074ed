import type { Client } from "./clients.ts"
import { UnexpectedShape } from "./ConfigFile.ts"
import { isTable, type Table } from "./Format.ts"

/** The server as a client starts it. */
export interface Server {
  readonly name: string
  readonly command: string
  readonly args: ReadonlyArray<string>
  /** The names of the secret variables that it needs. */
  readonly variables: ReadonlyArray<string>
  /** Variables that are no secret, and that the client would not pass on by itself. */
  readonly surroundings: Readonly<Record<string, string>>
}

/** What makes an entry a remote server, in any of the clients. */
const REMOTE_KEYS = [
  "type",
  "url",
  "httpUrl",
  "headers",
  "http_headers",
  "env_http_headers",
  "bearer_token_env_var",
]

/** The configuration with the server in it. What the user added to an earlier entry, such as a timeout, stays. */
export const withServer = (config: Table, client: Client, server: Server): Table => {
  const servers = tableAt(config, client.serversKey)
  const earlier = tableAt(servers, server.name)
  const env = environment(tableAt(earlier, "env"), client, server)
  const forwarded = client.secrets.by === "forwarding" ? forwardedVariables(earlier, server) : []
  const entry = {
    ...without(earlier, (key) => REMOTE_KEYS.includes(key) || key === "env" || key === "env_vars"),
    ...(client.typed && { type: "stdio" }),
    command: server.command,
    args: server.args,
    ...(Object.keys(env).length > 0 && { env }),
    ...(forwarded.length > 0 && { env_vars: forwarded }),
  }
  const updated = { ...config, [client.serversKey]: { ...servers, [server.name]: entry } }
  return client.secrets.by === "input" ? withInputs(updated, server) : updated
}

const inputId = (server: Server, variable: string) => `${server.name}.${variable}`

const environment = (earlier: Table, { secrets }: Client, server: Server): Table => {
  const reference = (variable: string) => {
    if (secrets.by === "expansion") return secrets.reference(variable)
    return secrets.by === "input" ? `\${input:${inputId(server, variable)}}` : undefined
  }
  // A reference from an earlier run would compete with the credential that is chosen now.
  const isOurs = (variable: string) =>
    variable.startsWith("COUNTERSIGN_") && earlier[variable] === reference(variable)
  const references = server.variables.map((variable) => [variable, reference(variable)])
  return {
    ...without(earlier, (variable) => isOurs(variable) || server.variables.includes(variable)),
    ...(secrets.by !== "forwarding" && server.surroundings),
    ...Object.fromEntries(references.filter(([, value]) => value !== undefined)),
  }
}

const forwardedVariables = (earlier: Table, { variables, surroundings }: Server) => {
  const theirs = listAt(earlier, "env_vars").filter(
    (name) => !(typeof name === "string" && name.startsWith("COUNTERSIGN_")),
  )
  return [...new Set([...theirs, ...variables, ...Object.keys(surroundings)])]
}

const withInputs = (config: Table, server: Server): Table => {
  const inputs = listAt(config, "inputs")
  const missing = server.variables
    .map((variable) => ({
      type: "promptString",
      id: inputId(server, variable),
      description: `${variable} for ${server.name}`,
      password: true,
    }))
    .filter(({ id }) => !inputs.some((input) => isTable(input) && input.id === id))
  return missing.length > 0 ? { ...config, inputs: [...missing, ...inputs] } : config
}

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
