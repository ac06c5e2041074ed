import { UsageError } from "../UsageError.ts"
import { type CredentialSource, renewingSource } from "./CredentialSource.ts"
import type { AuthorizationServer } from "./oauth.ts"

export type ClientCredentialsOptions = AuthorizationServer & {
  readonly clientId: string
  readonly clientSecret: string
  readonly scopes: ReadonlyArray<string>
}

/** Access tokens from the OAuth client credentials grant. Nothing is loaded or sent before the first `get`. */
export const clientCredentials = (options: ClientCredentialsOptions): CredentialSource => {
  const server = "issuer" in options ? options.issuer : options.endpoints.token
  return renewingSource(`client:${JSON.stringify([server, options.clientId])}`, async () => {
    const [oauth, openid] = await Promise.all([import("./oauth.ts"), import("openid-client")])
    const config = oauth.configure(await oauth.serverMetadata(options), options)
    try {
      return oauth.accessToken(
        await openid.clientCredentialsGrant(config, oauth.scopeParameter(options.scopes)),
      )
    } catch (error) {
      throw new UsageError(
        `${server} gave no token: ${oauth.reason(error)}. Check --client-id, --scope and COUNTERSIGN_CLIENT_SECRET.`,
      )
    }
  })
}
