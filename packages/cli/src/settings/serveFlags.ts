// A flag that stands for one of the library's options is declared with that option. The others are declared here.
import { setting } from "@countersign/core"
import { optionTables } from "@countersign/library"
import { type Flags, flagsFor, type Values } from "./Flag.ts"

const { boolean, choice, defaulting, list, number, text } = setting

const texts = (value: string, help: string) => list(text(), { value, help })
const file = (value: string, help: string) => text({ path: "file", value, help })
export const port = (help: string): ReturnType<typeof number<never>> => number({ ...optionTables.PORT, help })

const DOCUMENT_FLAGS = {
  ...flagsFor(optionTables.DOCUMENT_OPTIONS),
  "server-var": texts("name=value", "A variable of the document's server URL"),
}

export const TOOL_FLAGS = {
  ...flagsFor(optionTables.TOOL_OPTIONS),
  effect: texts("pattern=effect", "Correct an effect: read, create, update, transition or delete"),
  permission: texts("pattern=scope", "The OAuth scope that these tools need"),
}

const CREDENTIAL_FLAGS = {
  ...flagsFor(optionTables.CREDENTIAL_OPTIONS),
  "token-file": file("file", "Read the credential from this file, and again when it changes"),
  "token-command": text({
    value: "command",
    help: "Get the credential from this command, and again when it expires",
  }),
  "token-issuer": text({
    value: "url",
    help: "The API's OAuth issuer, for login and for client credentials",
  }),
  "token-endpoint": text({ value: "url", help: "The token endpoint, for an issuer without discovery" }),
  "client-id": text({
    value: "id",
    help: "The OAuth client at that issuer. Its secret is COUNTERSIGN_CLIENT_SECRET",
  }),
  scope: texts("scope", "A scope to ask that issuer for"),
  "token-audience": text({ value: "audience", help: "The audience to ask that issuer for, as Auth0 needs" }),
  header: texts("Name: value", "A header for every request. ${NAME} stands for an environment variable"),
  query: texts("name=value", "A query parameter for every request. It takes ${NAME} too"),
}

export const CALL_FLAGS = {
  ...flagsFor(optionTables.CALL_OPTIONS),
  "ca-file": file("pem", "A private CA, for the document and for calls"),
  "client-cert": file("pem", "A client certificate"),
  "client-key": file("pem", "Its key, if that is not in the same file"),
}

export const CONFIRMATION_FLAGS = {
  ...flagsFor(optionTables.CONFIRMATION_OPTIONS),
  ledger: choice(["local", "memory"], {
    help: "Without PostgreSQL: a file under XDG_STATE_HOME (local), or memory, which a restart loses",
  }),
}

export const HTTP_FLAGS = {
  http: boolean({ help: "Serve many callers over HTTP, and not one over stdio" }),
  ...flagsFor(optionTables.LISTENER_OPTIONS),
  ...flagsFor(optionTables.EDGE_OPTIONS),
  ...flagsFor(optionTables.LIMIT_OPTIONS),
  // The library reads a document once unless it is told otherwise.
  refresh: defaulting(30_000, optionTables.REFRESH_OPTIONS.refreshMs),
  "metrics-port": port("Serve Prometheus metrics on this port, at /metrics"),
  "log-requests": defaulting(
    "all",
    choice(["all", "errors"], { help: "Which requests get a line in the log" }),
  ),
}

export const OAUTH_FLAGS = {
  issuer: texts("url", "An issuer whose access tokens are accepted"),
  resource: text({ value: "url", help: "The endpoint's public URL, which is the audience of those tokens" }),
  audience: text({ value: "audience", help: "Another audience to accept, such as one that tenants share" }),
  "tenant-claim": text({ value: "claim", help: "The claim that names a token's tenant" }),
  "served-host": texts("host[=tenant id]", "A tenant's domain, which is a resource of its own"),
  "served-hosts-query": text({
    value: "sql",
    help: "A PostgreSQL query that gives a row if we serve the host $1",
  }),
  "trust-proxy": texts("address or range", "A proxy whose forwarded headers count"),
  "scope-implies": texts("scope=scope", "A scope that includes another"),
  "exchange-resource": text({
    value: "url",
    help: "The resource to ask for in a token exchange (the base URL)",
  }),
  "exchange-audience": text({ value: "audience", help: "The audience to ask for, in place of a resource" }),
  "exchange-scope": text({ value: "scopes", help: "The scopes to ask for in a token exchange" }),
  "service-credential": boolean({
    help: "Call the API with the server's own credential, in place of a token exchange",
  }),
}

const SIGN_IN_FLAGS_OF_ONE_API = {
  "sign-in": text({
    value: "url",
    help: "The API's own provider, at which people sign in. It needs --resource, and COUNTERSIGN_SIGN_IN_CLIENT_ID and _SECRET",
  }),
  "sign-in-scope": texts("scope", "A scope that calls to the API need"),
  "sign-in-audience": text({ value: "audience", help: "The API's name there, as Auth0 needs" }),
  "sign-in-authorization-endpoint": text({ value: "url", help: "Its sign-in page, if it has no discovery" }),
  "sign-in-token-endpoint": text({ value: "url", help: "Its token endpoint, likewise" }),
  "sign-in-who-am-i": text({
    value: "url",
    help: "What answers a token with its person, if it has no OpenID Connect",
  }),
}

export const SIGN_IN_FLAGS = {
  ...SIGN_IN_FLAGS_OF_ONE_API,
  "sign-in-allow": texts("claim=value", "Let in only people who have one of these"),
  "sign-in-offline": boolean({ help: "Fetch no assistant's metadata document, and have each register" }),
}

/** The flags of `serve`, under the headings of its help. */
export const SERVE_GROUPS = {
  Document: DOCUMENT_FLAGS,
  Tools: TOOL_FLAGS,
  Credential: CREDENTIAL_FLAGS,
  Calls: CALL_FLAGS,
  Confirmation: CONFIRMATION_FLAGS,
  Files: { files: file("folder", "On stdio, the folder that uploads may be read from and answers saved to") },
  HTTP: HTTP_FLAGS,
  "HTTP with sign-in": SIGN_IN_FLAGS,
  "HTTP with OAuth": OAUTH_FLAGS,
} satisfies Record<string, Flags>

type AllOf<Union> = (Union extends unknown ? (one: Union) => void : never) extends (all: infer All) => void
  ? All
  : never

export const SERVE_FLAGS: AllOf<(typeof SERVE_GROUPS)[keyof typeof SERVE_GROUPS]> = Object.assign(
  {},
  ...Object.values(SERVE_GROUPS),
)

const { rules } = optionTables.TOOL_OPTIONS
const pick = <Key extends keyof typeof SERVE_FLAGS>(...keys: Array<Key>) =>
  Object.fromEntries(keys.map((key) => [key, SERVE_FLAGS[key]])) as Pick<typeof SERVE_FLAGS, Key>

/** These say which API it is and how to get its credential, so beside `apis` they belong under one. */
export const KEYS_OF_ONE_API = {
  ...DOCUMENT_FLAGS,
  ...CREDENTIAL_FLAGS,
  ...pick(
    "include",
    "exclude",
    "pin",
    "exchange-resource",
    "exchange-audience",
    "exchange-scope",
    "service-credential",
  ),
}

/** The keys of an entry of `apis`. */
const API_KEYS = {
  ...KEYS_OF_ONE_API,
  ...SIGN_IN_FLAGS_OF_ONE_API,
  ...pick("read-only", "effect", "permission", "ca-file", "client-cert", "client-key"),
  rules,
}

/** The keys of countersign.yaml. */
export const CONFIG_KEYS = {
  $schema: text(),
  ...SERVE_FLAGS,
  rules,
  apis: setting.map(setting.record(API_KEYS), { help: "Several APIs, by name, in place of openapi" }),
}

/** Flags laid over the config file. */
export interface ServeSettings extends Values<typeof CONFIG_KEYS> {
  readonly configFile?: string | undefined
  /** The file and line of a setting, or of one of its items, if it came from the config file. */
  readonly placeOf?: (name: string, item?: string, api?: string) => string | undefined
  /** Set on the settings of one of `apis`. */
  readonly apiName?: string
}

/** A setting as the user wrote it, for an error: as a flag, or as a key on a line of the config file. */
export function nameOf(settings: ServeSettings, name: string, item?: string): string {
  const place = settings.placeOf?.(name, item)
  return place ? `${place}: ${name}` : `--${name}`
}
