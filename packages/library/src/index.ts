export {
  ApiClient,
  type AuditEvent,
  Catalog,
  CatalogUnavailable,
  type Change,
  changesBetween,
  type ConfirmSetting,
  type Credential,
  type Fetch,
  type Findings,
  InvalidSettings,
  isList,
  isObject,
  type Json,
  type JsonObject,
  layerMemoryLedger as memoryConfirmationLedger,
  Ledger,
  type LedgerStore,
  LedgerUnavailable,
  makeLedger,
  makeToolset,
  type Observer,
  Pipeline,
  type Progress,
  type RefusalCode,
  Scopes,
  Sealer,
  type Tool,
  ToolRefused,
} from "@countersign/core"
export {
  accessTokens as jwtAuthenticator,
  type AccessTokenOptions,
  apiKeys as apiKeyAuthenticator,
  type ApprovalClient,
  type OpenBrowser,
  type Authenticate,
  type Authenticated,
  bearerKeys as bearerAuthenticator,
  byFunction as functionAuthenticator,
  Edge,
  fetchHandler,
  type Listening,
  nodeHandler,
  type Refused,
  ServedHosts,
} from "@countersign/http"
export {
  type OpenApiDocument,
  parseOpenApiDocument,
  type Skipped,
  type ToolOptions,
} from "@countersign/openapi"
export type { OneCallerOptions } from "./callerOptions.ts"
export { type Auth, defineAuth, type DefinedAuth } from "./http/defineAuth.ts"
export {
  type CountersignHandler,
  createCountersignHandler,
  type RunningCountersign,
  startCountersign,
} from "./http/handler.ts"
export { type OAuthClient, oauthClient, type OAuthClientOptions, OAuthError } from "@countersign/oauth"
export { fetchThrough } from "@countersign/openapi"
export type { HandlerOptions, ResourcePerHost, ServeOptions, SingleResource } from "./http/options.ts"
export type { ServerContext } from "./http/ownServer.ts"
export { type SignInSite, signInSitesOf } from "./http/signIn.ts"
export { layerHttp, serveHttp } from "./http/runtime.ts"
export {
  callerOf,
  type CountersignServers,
  createCountersignServers,
  layerOneCaller,
  serveStdio,
} from "./oneCaller.ts"
export type { ApiOptions, ConfirmationOptions, CountersignOptions, Loaded, StartError } from "./options.ts"
export { type Inspection, inspect, inspectApis } from "./inspect.ts"
/** The declarations that the command makes its flags from. They are no part of the documented interface. */
export * as optionTables from "./optionTables.ts"
export type { SignInProviderOptions } from "@countersign/oauth"
export type { SignInOptions } from "./signInOptions.ts"
export type { Rule } from "./ruleKeys.ts"
export { layerStorage } from "./runtime/storage.ts"
export { VERSION } from "./runtime/runtime.ts"
export { type CatalogEntry, catalogEntry, toolCatalog } from "./toolCatalog.ts"
export { defineTool } from "./tools/defineTool.ts"
export type { OwnTool } from "./tools/OwnTool.ts"
export type { ApiAnswer, PartAnswer, ToolApi } from "./tools/ToolApi.ts"
export type { PlannedWrite, ToolContext, ToolDefinition } from "./tools/ToolDefinition.ts"
export { perRequest, serviceKey, type Unit } from "./tools/Unit.ts"
