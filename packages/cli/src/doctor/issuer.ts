import { type Fetch, isList } from "@countersign/core"
import { makeProvider, textOf } from "@countersign/oauth"
import { type Finding, ok, problem, warning } from "./Finding.ts"

const TOKEN_EXCHANGE = "urn:ietf:params:oauth:grant-type:token-exchange"

interface Needs {
  /** Whether its tokens are to be checked here, whether they are exchanged, and whether we have a client there. */
  readonly keys: boolean
  readonly exchange: boolean
  readonly hasClient?: boolean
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
  if ((!keys || namesNoIssuer(keys)) && !needs.hasClient)
    return problem(
      `The tokens of ${issuer} name no issuer, so only it can check them. Set COUNTERSIGN_EXCHANGE_CLIENT_ID and COUNTERSIGN_EXCHANGE_CLIENT_SECRET to a client there.`,
    )
  if (needs.exchange && !(isList(grants) && grants.includes(TOKEN_EXCHANGE)))
    return (grants ? problem : warning)(
      `${issuer} does not list token exchange. Turn that on there, or say --service-credential.`,
    )
  return ok(`${issuer} is discovered, and its tokens can be checked`)
}
