import { messageOf } from "@countersign/core"
import type { Wanted } from "@countersign/oauth"
import { UsageError } from "../UsageError.ts"
import { type CredentialSource, renewingSource } from "./CredentialSource.ts"
import { accessTokenOf, clientAt, type ClientOptions } from "./provider.ts"

/** Access tokens from the OAuth client credentials grant. Nothing is loaded or sent before the first `get`. */
export const clientCredentials = (
  options: Exclude<ClientOptions, { metadata: unknown }> & Wanted,
): CredentialSource => {
  const server = "issuer" in options ? options.issuer : options.endpoints.token
  const client = clientAt(options)
  return renewingSource(`client:${JSON.stringify([server, options.clientId])}`, async () => {
    try {
      return accessTokenOf(await client.clientCredentials(options))
    } catch (error) {
      throw new UsageError(
        `${server} gave no token: ${messageOf(error)}. Check --client-id, --scope and COUNTERSIGN_CLIENT_SECRET.`,
      )
    }
  })
}
