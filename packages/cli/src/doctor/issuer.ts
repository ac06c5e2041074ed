import { type Fetch, isList, messageOf } from "@countersign/core"
import { type ClientIdentity, makeProvider, oauthClient, textOf } from "@countersign/oauth"
import { type Finding, ok, problem, warning } from "./Finding.ts"

const TOKEN_EXCHANGE = "urn:ietf:params:oauth:grant-type:token-exchange"

interface Needs {
  /** Whether its tokens are to be checked here, whether they are exchanged, and our client there. */
  readonly keys: boolean
  readonly exchange: boolean
  readonly client?: ClientIdentity | undefined
}

/** Gitea and Forgejo leave `iss` and `aud` out of their access tokens. Nothing but this path tells them apart. */
const namesNoIssuer = (keys: string | undefined) => keys?.endsWith("/login/oauth/keys")

export async function checkIssuer(issuer: string, needs: Needs, fetch: Fetch | undefined): Promise<Finding> {
  const provider = makeProvider({ issuer }, { fetch })
  const metadata = await provider.metadata()
  const [keys, grants] = [textOf(metadata.jwks_uri), metadata.grant_types_supported]
  if (!needs.keys) return ok(`${issuer} is discovered`)
  if (!keys && !metadata.introspection_endpoint)
    return problem(
      `${issuer} publishes neither keys nor an introspection endpoint, so no token of its can be checked.`,
    )
  if (keys && !isList((await provider.send(keys)).body?.keys))
    return problem(`${keys} does not give the issuer's keys.`)
  if ((!keys || namesNoIssuer(keys)) && !needs.client)
    return problem(
      `The tokens of ${issuer} name no issuer, so only it can check them. Set COUNTERSIGN_EXCHANGE_CLIENT_ID and COUNTERSIGN_EXCHANGE_CLIENT_SECRET to a client there.`,
    )
  if (needs.exchange && !(isList(grants) && grants.includes(TOKEN_EXCHANGE)))
    return (grants ? problem : warning)(
      `${issuer} does not list token exchange. Turn that on there, or say --service-credential.`,
    )
  const asking =
    needs.client && metadata.introspection_endpoint && oauthClient({ metadata, fetch, ...needs.client })
  const refusal = asking && (await asking.introspect("countersign-doctor").then(() => undefined, messageOf))
  if (refusal)
    return warning(
      `${issuer} refused to introspect a made-up token (${refusal}), so our client's id and secret are not proven.`,
    )
  return ok(`${issuer} is discovered, and its tokens can be checked`)
}
