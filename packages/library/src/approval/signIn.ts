import { InvalidSettings } from "@countersign/core"
import { isSecureUrl, type SignInOptions } from "@countersign/http"
import type { HandlerOptions } from "../http/options.ts"

/** How people sign in to approve, if they can. Throws `InvalidSettings`. */
export function signInOf({
  confirmations,
  protectedResource,
}: Pick<HandlerOptions, "confirmations" | "protectedResource">): SignInOptions | undefined {
  const client = confirmations?.approvalClient
  // A client belongs to one issuer, and its secret must not be shown to the others.
  const issuer = protectedResource?.issuers[0]
  if (!client || issuer === undefined) return undefined
  if (isSecureUrl(issuer)) return { issuer, client }
  throw new InvalidSettings({ message: "The approval page needs an issuer on https, or http on loopback." })
}
