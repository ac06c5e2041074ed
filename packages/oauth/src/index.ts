export * from "./claims.ts"
export * from "./OAuthClient.ts"
export * from "./Provider.ts"
export type * from "./types.ts"
