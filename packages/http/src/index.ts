export type { AnyMcpServer, HttpAnswer, OwnServer, OwnServerContext } from "@countersign/mcp"
export { type FetchHandler, fetchHandler, type Peer } from "./adapters/fetch.ts"
export { type NodeHandler, nodeHandler, nodePathOf, writeAnswer } from "./adapters/node.ts"
export * from "./approval/loopback.ts"
export {
  type ApprovalClient,
  layerSignInApprovals,
  type SignInOptions,
  signInRoutes,
} from "./approval/signIn.ts"
export * from "./auth/apiKeys.ts"
export { type Admitted, Authentication, type Authenticator, type PrincipalOf } from "./auth/Authenticator.ts"
export * from "./auth/bearerKeys.ts"
export * from "./auth/byFunction.ts"
export type { Connection } from "./auth/Connection.ts"
export * from "./auth/named.ts"
export { Edge } from "./Edge.ts"
export { type EdgeOptions, edgeSettingsOf } from "./EdgeOptions.ts"
export type { EdgeRequest } from "./EdgeRequest.ts"
export * from "./listen.ts"
export * from "./oauth/accessTokens.ts"
export type { ExchangeTarget } from "./oauth/exchange.ts"
export type { IssuerOptions } from "./oauth/Issuer.ts"
export { isSecureUrl } from "./origins.ts"
export { readBody } from "./readBody.ts"
export { type Refusal, refusalAnswer, unavailable } from "./Refusal.ts"
export {
  METADATA_PATH,
  ProtectedResource,
  type Published,
  type Resource,
} from "./resource/ProtectedResource.ts"
export { ServedHosts } from "./resource/ServedHosts.ts"
export type { Route } from "./router.ts"
export { defaultLimits, type Limits } from "./Traffic.ts"
