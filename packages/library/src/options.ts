import type {
  CatalogUnavailable,
  ConfirmSetting,
  Fetch,
  InvalidSettings,
  Ledger,
  LedgerUnavailable,
  Observer,
  ScopePolicy,
} from "@countersign/core"
import type { ApprovalClient, OpenBrowser } from "@countersign/http"
import type { ClientOptions, NetworkOptions, OpenApiOptions, Pattern, Source } from "@countersign/openapi"
import type * as Layer from "effect/Layer"
import type { OwnTool } from "./tools/OwnTool.ts"

export type StartError = InvalidSettings | LedgerUnavailable

export interface ConfirmationOptions {
  /** The ring that replicas share: keys of 32 bytes or more, as bytes or base64. The first seals, and all open. */
  readonly keys?: ReadonlyArray<string | Uint8Array> | undefined
  /** In place of `keys`: the application's own secret, or several during a rotation, to derive them from. */
  readonly secret?: string | ReadonlyArray<string> | undefined
  /** In memory by default. Shared keys need a shared ledger, and the reverse. */
  readonly ledger?: Layer.Layer<Ledger, StartError> | undefined
  readonly level?: ConfirmSetting | undefined
  /** How long an `unknown` outcome keeps the same call from running again. An hour by default. */
  readonly blockMs?: number | undefined
  /** With one caller: offers the approval page on loopback, and shows it to the person with this. */
  readonly openBrowser?: OpenBrowser | undefined
  /** Over HTTP: offers the approval page, with sign-in at the first issuer of `protectedResource`. */
  readonly approvalClient?: ApprovalClient | undefined
  /** How long a person has to decide on the page. 15 minutes by default. */
  readonly approvalTimeoutMs?: number | undefined
}

/** What was made of a document. */
export interface Loaded {
  readonly baseUrl: URL
  readonly tools: number
  readonly skipped: number
}

type DocumentOptions = Omit<
  OpenApiOptions,
  "openapi" | "auth" | "documentReader" | "otherTools" | "reservedNames"
>

/** What every entry point takes. */
export interface CountersignOptions<Principal = unknown, Services = never>
  extends DocumentOptions, ClientOptions, NetworkOptions {
  /** An OpenAPI or Swagger document, or its path or URL. */
  readonly openapi?: Source | undefined
  /** How the credential is sent: `bearer`, `basic`, `header:NAME`, `query:NAME`, `cookie:NAME` or a scheme's name. */
  readonly sendCredentialAs?: string | undefined
  /** How often to read the document again. Without it, it is read once. */
  readonly refreshMs?: number | undefined
  readonly tools?: ReadonlyArray<OwnTool<NoInfer<Principal>, NoInfer<Services>>> | undefined
  /** `auto` lists every tool of a small API, and the search tools for a large one. */
  readonly listing?: "auto" | "all" | "search" | undefined
  /** Operations to list beside the search tools. */
  readonly pin?: ReadonlyArray<Pattern> | undefined
  /** What the server calls itself. */
  readonly serverInfo?: { readonly name: string; readonly version: string } | undefined
  /** What the model is told, in place of what the document says of itself. */
  readonly instructions?: string | undefined
  /** The resource URI of an operation's path. */
  readonly resourceUri?: ((path: string) => string) | undefined
  /** Whether an `insufficient_scope` challenge names one sufficient alternative, or every permission. */
  readonly scopeNaming?: ScopePolicy["naming"]
  /** For every request to the API, in place of our own connections. */
  readonly fetch?: Fetch | undefined
  readonly confirmations?: ConfirmationOptions | undefined
  readonly callTimeoutMs?: number | undefined
  /** The most characters in a result. */
  readonly resultBudget?: number | undefined
  /** The clock of own tools and of the memory ledger. */
  readonly now?: (() => Date | number) | undefined
  /** Told of audit events and defects. Without any, a defect is written to stderr. */
  readonly observers?: ReadonlyArray<Observer> | undefined
  readonly onLoad?: ((loaded: Loaded) => void) | undefined
  readonly onLoadFailure?: ((error: CatalogUnavailable | InvalidSettings) => void) | undefined
}
