import type { OAuthClientProvider } from "@modelcontextprotocol/client"
import { PUBLIC_CLIENT } from "./issuer.ts"

export const CALLBACK = "http://127.0.0.1/callback"

/** What a client remembers while it signs in. */
export function signInState() {
  const kept: { tokens?: Awaited<ReturnType<OAuthClientProvider["tokens"]>>; verifier: string; page: URL } = {
    verifier: "",
    page: new URL("none:"),
  }
  const provider: OAuthClientProvider = {
    redirectUrl: CALLBACK,
    clientMetadata: { redirect_uris: [CALLBACK] },
    clientInformation: () => ({ client_id: PUBLIC_CLIENT }),
    tokens: () => kept.tokens,
    saveTokens: (tokens) => void (kept.tokens = tokens),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: (verifier) => void (kept.verifier = verifier),
    redirectToAuthorization: (page) => void (kept.page = page),
  }
  return { kept, provider }
}
