import { isList, memberOf, parseJson } from "@countersign/core"
import { serverMetadata } from "../credentials/oauth.ts"
import { type Finding, ok, problem, warning } from "./Finding.ts"

const TOKEN_EXCHANGE = "urn:ietf:params:oauth:grant-type:token-exchange"

export async function checkIssuer(
  issuer: string,
  needs: { readonly keys: boolean; readonly exchange: boolean },
): Promise<Finding> {
  const {
    issuer: named,
    jwks_uri: keys,
    introspection_endpoint: introspection,
    grant_types_supported: grants,
  } = await serverMetadata({ issuer })
  if (!needs.keys) return ok(`${issuer} is discovered`)
  if (named !== issuer)
    return problem(`It calls itself ${named}, and its tokens will too. Give exactly that as --issuer.`)
  if (!keys && !introspection)
    return problem(
      `${issuer} publishes neither keys nor an introspection endpoint, so no token of its can be checked.`,
    )
  if (keys) {
    const response = await fetch(keys, { signal: AbortSignal.timeout(10_000) })
    if (!response.ok || !isList(memberOf(parseJson(await response.text()), "keys")))
      return problem(`${keys} does not give the issuer's keys.`)
  }
  if (needs.exchange && !grants?.includes(TOKEN_EXCHANGE)) {
    return warning(`${issuer} does not list token exchange. Turn that on there, or say --service-credential.`)
  }
  return ok(`${issuer} is discovered, and its tokens can be checked`)
}
