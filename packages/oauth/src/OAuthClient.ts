import { lazily } from "@countersign/core"
import { makeProvider, type Provider } from "./Provider.ts"
import type { ClientIdentity, Grants, ProviderAccess, ProviderAddress } from "./types.ts"

/** Where an OAuth provider is, how to reach it, and who the client is. */
export type OAuthClientOptions = ProviderAddress & ProviderAccess & ClientIdentity

/** A client of one OAuth provider. */
export interface OAuthClient extends Provider, Grants {}

/** Our client at one provider. Nothing is loaded or sent before its first use. */
export function oauthClient(options: OAuthClientOptions): OAuthClient {
  const provider = makeProvider(options, options)
  const grants = lazily(async () => (await import("./grants.ts")).grantsAt(provider, options))
  return {
    ...provider,
    beginSignIn: async (request) => (await grants()).beginSignIn(request),
    finishSignIn: async (callback, attempt) => (await grants()).finishSignIn(callback, attempt),
    signInByDevice: async (wanted, show) => (await grants()).signInByDevice(wanted, show),
    clientCredentials: async (wanted) => (await grants()).clientCredentials(wanted),
    refresh: async (token) => (await grants()).refresh(token),
    exchange: async (token, wanted) => (await grants()).exchange(token, wanted),
    introspect: async (token) => (await grants()).introspect(token),
    revoke: async (token) => (await grants()).revoke(token),
  }
}
