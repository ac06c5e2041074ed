export type { AnyMcpServer, HttpAnswer, OwnServer, OwnServerContext } from "@countersign/mcp"
export { type AccountOptions, loadAccounts, loadLinks, type TeamSignIn } from "./accounts/AccountOptions.ts"
export type { Link } from "./accounts/links.ts"
export { type FetchHandler, fetchHandler, type Peer } from "./adapters/fetch.ts"
export { type NodeHandler, nodeHandler, nodePathOf, writeAnswer } from "./adapters/node.ts"
export { CALLBACK, callbackOf, pagesAt } from "./approval/address.ts"
export * from "./approval/loopback.ts"
export { approvalRoutes, layerWebVenue } from "./approval/web.ts"
export type { ApprovalClient, PageSignIn, WebOptions } from "./approval/WebOptions.ts"
export * from "./auth/apiKeys.ts"
export {
  type Admitted,
  Authentication,
  type Authenticator,
  NOBODY,
  type PrincipalOf,
} from "./auth/Authenticator.ts"
export * from "./auth/bearerKeys.ts"
export * from "./auth/byFunction.ts"
export type { Connection } from "./auth/Connection.ts"
export * from "./auth/named.ts"
export { KeyTrial } from "./auth/Standing.ts"
export { issuerOf, OWN_SCOPE, ownPathsOf } from "./authorization/addresses.ts"
export { Edge } from "./Edge.ts"
export { checkPath, DEFAULT_HOST, DEFAULT_PATH, DEFAULT_PORT, type EdgeOptions } from "./EdgeOptions.ts"
export type { EdgeRequest } from "./EdgeRequest.ts"
export * from "./listen.ts"
export * from "./oauth/accessTokens.ts"
export type { ExchangeTarget } from "./oauth/exchange.ts"
export type { IssuerOptions } from "./oauth/Issuer.ts"
export { normalOrigin } from "./origins.ts"
export { readBody } from "./readBody.ts"
export { type Refusal, refusalAnswer, unavailable } from "./Refusal.ts"
export {
  METADATA_PATH,
  ProtectedResource,
  type Published,
  type Resource,
} from "./resource/ProtectedResource.ts"
export { type Served, ServedHosts } from "./resource/ServedHosts.ts"
export type { Route } from "./router.ts"
export { defaultLimits, type Limits } from "./Limits.ts"
