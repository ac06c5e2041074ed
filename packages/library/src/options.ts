// The options that every entry point takes. An entry with a `flag` is also a flag and a key of countersign.yaml, and
// the command's help lists it under the heading of its table.
import {
  type ApiClient,
  type Catalog,
  type CatalogUnavailable,
  type Credential,
  type Declaration,
  type Fetch,
  type Fields,
  GATE_OPTIONS,
  type InvalidSettings,
  type Ledger,
  type LedgerUnavailable,
  LONGEST_WAIT_MS,
  type Observer,
  type OptionsOf,
  PIPELINE_OPTIONS,
  type Scopes,
  type Sealer,
  setting,
} from "@countersign/core"
import type { ApprovalClient, OpenBrowser } from "@countersign/http"
import {
  DEFAULT_NAME_LIMIT,
  MAX_ANSWER_BYTES,
  type NetworkOptions,
  type OpenApiOptions,
  type Source,
} from "@countersign/openapi"
import * as Layer from "effect/Layer"
import type { OwnTool } from "./tools/OwnTool.ts"
import { PATTERN, RULES } from "./ruleKeys.ts"
import { SIGN_IN_AT_API } from "./signInOptions.ts"

const {
  boolean,
  callback,
  choice,
  defaulting,
  list,
  map,
  number,
  object,
  oneOrMore,
  opaque,
  record,
  text,
  writtenAs,
} = setting

/** Why a server could not start. */
export type StartError = InvalidSettings | LedgerUnavailable

/** What was made of a document. */
export interface Loaded {
  /** Its name, if it is one of `apis`. */
  readonly api?: string | undefined
  readonly baseUrl: URL
  readonly tools: number
  readonly skipped: number
  /** What the operator should know, such as that the credential cannot be sent as the document asks. */
  readonly warning?: string | undefined
}

const layerOf = <Service>() => opaque<Layer.Layer<Service, StartError>>("a Layer", Layer.isLayer)

export const DOCUMENT_OPTIONS = {
  /** An OpenAPI or Swagger document, or its path or URL. */
  openapi: writtenAs(
    opaque<Source>(),
    text({
      flag: "openapi",
      path: "source",
      value: "file or URL",
      help: "The OpenAPI 3 or Swagger 2 document, as JSON or YAML",
    }),
  ),
  /** Replaces the document's server URL whole. */
  baseUrl: writtenAs(
    opaque<string>(),
    text({
      flag: "base-url",
      value: "url",
      help: "Where the API is. It replaces the document's server URL whole",
    }),
  ),
  /** The variables of the document's server URL. */
  serverVariables: object<Readonly<Record<string, string>>>(),
  /** OpenAPI Overlays, applied in order. */
  overlays: list(writtenAs(opaque<Source>(), text({ path: "source" })), {
    flag: "overlay",
    value: "file or URL",
    help: "An OpenAPI Overlay to apply to the document",
  }),
  /** Rewrites the document after the overlays, for a profile that knows an API's ways. */
  transform: callback<OpenApiOptions["transform"]>(),
  /** Gives the Operation Object to use, or the reason why this one gets no tool. */
  adapt: callback<OpenApiOptions["adapt"]>(),
  /** Wraps the reading of each file, to note it or to supply it. */
  readThrough: callback<OpenApiOptions["readThrough"]>(),
  /** Fields of the API's error bodies, such as `code`, to repeat at the top of an error's result. */
  problemFields: list(text()),
  /** The document is asked for with a credential only after it was refused without one. */
  anonymousFirst: boolean(),
  /** Reads the document and nothing else. */
  documentToken: text(),
  /** Called when a document has been made into tools. */
  onLoad: callback<(loaded: Loaded) => void>(),
  /** Called when a document cannot be read or used. */
  onLoadFailure: callback<(error: CatalogUnavailable | InvalidSettings, api?: string) => void>(),
}

export const REFRESH_OPTIONS = {
  /** How often to read the document again. Without it, only one caller's search or unknown name leads to that. 0 is never. */
  refreshMs: number({
    flag: "refresh",
    unit: "seconds",
    max: LONGEST_WAIT_MS,
    help: "How often to look for a changed document, or 0 for never",
  }),
}

export const TOOL_OPTIONS = {
  /** `auto` lists every tool of a small API, and the search tools for a large one. */
  listing: choice(["auto", "all", "search"], {
    flag: "tools",
    help: "List every tool, or the search tools. auto decides by the API's size",
  }),
  /** Operations to list beside the search tools. */
  pin: list(PATTERN, {
    flag: "pin",
    value: "pattern",
    help: "List the tools that match beside the search tools",
  }),
  /** Only these tools. Here a path also stands for every path below it. */
  include: list(PATTERN, {
    flag: "include",
    value: "pattern",
    help: "Keep only the tools that match a name, a tag, /a/path or METHOD /a/path, with * for anything",
  }),
  /** Not these tools. */
  exclude: list(PATTERN, { flag: "exclude", value: "pattern", help: "Leave out the tools that match" }),
  /** Only tools that read. */
  readOnly: boolean({ flag: "read-only", help: "Only tools that read" }),
  /** Leaves out `run_script`, `apply_plan` and `plan_undo`, which are offered wherever a document is served. */
  noPlans: boolean({ flag: "no-plans", help: "Leave out run_script, apply_plan and plan_undo" }),
  /** Corrections to the tools that match, applied in order. */
  rules: RULES,
  /** Longer tool names are shortened. */
  nameLimit: defaulting(
    DEFAULT_NAME_LIMIT,
    number({
      flag: "name-limit",
      value: "length",
      whole: true,
      min: 24,
      max: 128,
      help: "Shorten longer tool names",
    }),
  ),
  /** Headers that get a top-level argument of their own, by their name in lower case. */
  headerArguments: object<OpenApiOptions["headerArguments"]>(),
  tools: list(object<OwnTool<never, unknown>>()),
  /** What the server calls itself. */
  serverInfo: object<{ readonly name: string; readonly version: string }>(),
  /** What the model is told, in place of what the document says of itself. */
  instructions: text(),
  /** The resource URI of an operation's path. */
  resourceUri: callback<(path: string) => string>(),
  /** Whether an `insufficient_scope` challenge names one sufficient alternative, or every permission. */
  scopeNaming: choice(["sufficient", "every"]),
}

export const CREDENTIAL_OPTIONS = {
  /** How the credential is sent: `bearer`, `basic`, `header:NAME`, `query:NAME`, `cookie:NAME` or a scheme's name. */
  sendCredentialAs: text({
    flag: "auth",
    value: "how",
    help: "Send the credential as bearer, basic, header:NAME, query:NAME, cookie:NAME or a scheme's name",
  }),
  /** Origins beside the base URL's that may get the credential. */
  credentialOrigins: list(text(), {
    flag: "credential-origin",
    value: "origin",
    help: "Another origin that may get the credential",
  }),
  /** Sent with every request to the API's own origins. A model can neither see nor set them. */
  headers: object<Readonly<Record<string, string>>>(),
  /** Query parameters that are sent as `headers` are. */
  query: object<Readonly<Record<string, string>>>(),
  /** Texts within `headers` and `query` that are taken out of answers, as the credential is. */
  secretValues: list(text()),
}

export const CALL_OPTIONS = {
  ...PIPELINE_OPTIONS,
  /** The largest answer to read from the API. */
  maxAnswerBytes: defaulting(
    MAX_ANSWER_BYTES,
    number({ flag: "max-answer-mb", unit: "MB", help: "The largest answer to read from the API" }),
  ),
  /** PEM of a private CA, trusted beside the usual ones. */
  ca: opaque<string>(),
  /** PEM of a client certificate and its key. */
  clientCertificate: object<NetworkOptions["clientCertificate"]>(),
  /** The proxy through which the API is reached. */
  proxy: object<NetworkOptions["proxy"]>(),
  /** For every request to the API, in place of our own connections. */
  fetch: callback<Fetch>(),
}

export const CONFIRMATION_OPTIONS = {
  ...GATE_OPTIONS,
  /** The ring that replicas share: keys of 32 bytes or more, as bytes or base64. The first seals, and all open. */
  keys: list(opaque<string | Uint8Array>()),
  /** In place of `keys`: the application's own secret, or several during a rotation, to derive them from. */
  secret: oneOrMore(opaque<string>()),
  /** In memory by default. Shared keys need a shared ledger, and the reverse. */
  ledger: layerOf<Ledger>(),
  /** With one caller: offers the approval page on loopback, and shows it to the person with this. */
  openBrowser: callback<OpenBrowser>(),
  /** With one caller: names the user whose `countersign approve` may decide. It must reach the same ledger. */
  terminal: text(),
  /** Over HTTP: offers the approval page, with sign-in at the first issuer of `protectedResource`. */
  approvalClient: object<ApprovalClient>(),
  /** Is sent an event when an approval is asked for, is decided or expires, and when an outcome is unknown. */
  notify: text({
    flag: "notify",
    value: "url",
    help: "A webhook that is told of approvals and of unknown outcomes",
  }),
  /** Standard Webhooks by default, or a message for a Slack incoming webhook. */
  notifyFormat: setting.choice(["standard", "slack"], {
    flag: "notify-format",
    help: "Standard Webhooks, the default, or a Slack message",
  }),
  /** Signs the events: `whsec_` and base64. */
  notifySecret: opaque<string>("text", (value) => typeof value === "string"),
  /** How long a person has to decide on the page. 15 minutes by default, and 24 hours for a rule's approvers. */
  approvalTimeoutMs: defaulting(
    15 * 60_000,
    number({
      flag: "approval-timeout",
      unit: "seconds",
      min: 1000,
      max: 24 * 3_600_000,
      help: "How long a person has to decide on the approval page",
    }),
  ),
}

/** A published declaration drops the doc comments of a table from another package, so that table is named again. */
type OptionsWith<Table extends Fields, Imported extends Fields> = Omit<OptionsOf<Table>, keyof Imported> &
  OptionsOf<Imported>

/** Who confirms a destructive call, and where that is recorded. */
export interface ConfirmationOptions extends OptionsWith<typeof CONFIRMATION_OPTIONS, typeof GATE_OPTIONS> {}

const { onLoad: _onLoad, onLoadFailure: _onLoadFailure, ...SOURCE_OPTIONS } = DOCUMENT_OPTIONS
const { pin, include, exclude, readOnly, rules, headerArguments } = TOOL_OPTIONS
const { ca, clientCertificate, proxy, fetch } = CALL_OPTIONS

/** These say which API it is, so beside `apis` they belong under one. */
export const OPTIONS_OF_ONE_API = {
  ...SOURCE_OPTIONS,
  ...CREDENTIAL_OPTIONS,
  /** Only these of its tools. */
  include,
  /** Not these of its tools. */
  exclude,
  /** Its operations to list beside the search tools. */
  pin,
  /** Headers that get a top-level argument of their own, by their name in lower case. */
  headerArguments,
}

/** Beside `apis`, these hold for each API that does not give its own. */
export const NETWORK_OPTIONS = {
  /** PEM of a private CA, trusted beside the usual ones. */
  ca,
  /** PEM of a client certificate and its key. */
  clientCertificate,
  /** The proxy through which the API is reached. */
  proxy,
  /** For every request to the API, in place of our own connections. */
  fetch,
}

export const API_OPTIONS = {
  ...OPTIONS_OF_ONE_API,
  ...NETWORK_OPTIONS,
  /** Only its tools that read. */
  readOnly,
  /** Corrections to its tools, applied in order. */
  rules,
  /** Over HTTP: the provider at which each person connects their own account, when a call first needs it. */
  signIn: SIGN_IN_AT_API,
  /** With one caller: their credential for this API. */
  credential: opaque<string | (Credential & { readonly name: () => string })>(),
}

/** One of several APIs. */
export interface ApiOptions extends OptionsOf<typeof API_OPTIONS> {}

export const COMMON_OPTIONS = {
  /** Several APIs, by name, in place of `openapi`. The tools of each begin with its name. */
  apis: map(record(API_OPTIONS) as Declaration<ApiOptions, never>),
  ...DOCUMENT_OPTIONS,
  ...REFRESH_OPTIONS,
  ...TOOL_OPTIONS,
  ...CREDENTIAL_OPTIONS,
  ...CALL_OPTIONS,
  /** Who confirms a destructive call, and where that is recorded. */
  confirmations: record(CONFIRMATION_OPTIONS) as Declaration<ConfirmationOptions, never>,
  /** Services of your own, each in place of ours. */
  layers: record({
    /** Which tools exist. It takes the place of `openapi` and `tools`. */
    catalog: layerOf<Catalog>(),
    /** Sends a request as a caller. */
    apiClient: layerOf<ApiClient>(),
    /** Whether a caller may try a tool. */
    scopes: layerOf<Scopes>(),
    /** Seals and opens a challenge. It needs `ledger`, and all who share its keys must share that ledger. */
    sealer: layerOf<Sealer>(),
    /** Claims a challenge once, and keeps its outcome. It is the same as `confirmations.ledger`. */
    ledger: layerOf<Ledger>(),
  }),
  /** The clock of own tools and of the memory ledger. */
  now: callback<() => Date | number>(),
  /** Told of audit events and defects. Without any, a defect is written to stderr. */
  observers: oneOrMore(object<Observer>()),
}

/** What every entry point takes. */
export interface CountersignOptions<Principal = unknown, Services = never> extends Omit<
  OptionsWith<typeof COMMON_OPTIONS, typeof PIPELINE_OPTIONS>,
  "tools"
> {
  /** The application's own tools, from `defineTool`. */
  readonly tools?: ReadonlyArray<OwnTool<NoInfer<Principal>, NoInfer<Services>>> | undefined
}
