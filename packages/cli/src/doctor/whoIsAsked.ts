import type { CountersignOptions } from "@countersign/library"
import { whyNoBrowser } from "../settings/confirmationOptions.ts"
import type { Environment } from "../settings/Flag.ts"
import type { ServeSettings } from "../settings/serveFlags.ts"
import { whoIsAsked } from "../settings/whoIsAsked.ts"
import { type Finding, ok, problem, warning } from "./Finding.ts"

export function checkWhoIsAsked(
  options: Pick<CountersignOptions, "confirmations" | "rules">,
  { http, issuer, confirm }: ServeSettings,
  env: Environment,
): Finding {
  const way = !http ? "stdio" : issuer?.length ? "oauth" : "keys"
  if (http && confirm === "approval" && !(way === "oauth" && options.confirmations?.approvalClient))
    return problem("Level approval needs --issuer and COUNTERSIGN_APPROVAL_CLIENT_ID.")
  const { text, isAlwaysAPerson } = whoIsAsked(options, way)
  const obstacle = !http && env.BROWSER && whyNoBrowser(env)
  if (obstacle) return warning(`${text} There is no page: ${obstacle}.`)
  return isAlwaysAPerson ? ok(text) : warning(text)
}
