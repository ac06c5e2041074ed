import type { OAuthClientProvider } from "@modelcontextprotocol/client"
import { PUBLIC_CLIENT } from "./issuer.ts"

export const CALLBACK = "http://127.0.0.1/callback"

/** What a client remembers while it signs in. Given a redirect URL of its own, it registers itself. */
export function signInState(redirectUrl?: string) {
  let client: Awaited<ReturnType<OAuthClientProvider["clientInformation"]>> = redirectUrl
    ? undefined
    : { client_id: PUBLIC_CLIENT }
  const kept: { tokens?: Awaited<ReturnType<OAuthClientProvider["tokens"]>>; verifier: string; page: URL } = {
    verifier: "",
    page: new URL("none:"),
  }
  const provider: OAuthClientProvider = {
    redirectUrl: redirectUrl ?? CALLBACK,
    clientMetadata: { client_name: "Test client", redirect_uris: [redirectUrl ?? CALLBACK] },
    clientInformation: () => client,
    saveClientInformation: (registered) => void (client = registered),
    tokens: () => kept.tokens,
    saveTokens: (tokens) => void (kept.tokens = tokens),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: (verifier) => void (kept.verifier = verifier),
    redirectToAuthorization: (page) => void (kept.page = page),
  }
  return { kept, provider }
}
