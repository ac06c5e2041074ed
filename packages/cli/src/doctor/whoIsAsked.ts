import type { CountersignOptions } from "@countersign/library"
import { whyNoBrowser } from "../settings/confirmationOptions.ts"
import type { Environment } from "../settings/Flag.ts"
import type { ServeSettings } from "../settings/serveFlags.ts"
import { rulesIn, wayOf, whoIsAsked } from "../settings/whoIsAsked.ts"
import { type Finding, ok, problem, warning } from "./Finding.ts"

export function checkWhoIsAsked(
  options: Pick<CountersignOptions, "confirmations" | "rules">,
  settings: ServeSettings,
  env: Environment,
): Finding {
  const [{ http, confirm }, way] = [settings, wayOf(settings)]
  const hasPage = way === "sign-in" || (way === "oauth" && options.confirmations?.approvalClient)
  if (http && confirm === "approval" && !hasPage)
    return problem("Level approval needs --sign-in, or --issuer and COUNTERSIGN_APPROVAL_CLIENT_ID.")
  if (!hasPage && rulesIn(options).some(({ approvers }) => approvers))
    return problem(
      "A rule's approvers needs --http with --sign-in, or with --issuer and COUNTERSIGN_APPROVAL_CLIENT_ID.",
    )
  const { text, isAlwaysAPerson } = whoIsAsked(options, way)
  const obstacle = !http && env.BROWSER && whyNoBrowser(env)
  if (obstacle) return warning(`${text} There is no page: ${obstacle}.`)
  return isAlwaysAPerson ? ok(text) : warning(text)
}
