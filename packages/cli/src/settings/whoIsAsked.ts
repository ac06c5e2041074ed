import { describeApprovers } from "@countersign/core"
import type { CountersignOptions, Rule } from "@countersign/library"
import type { ServeSettings } from "./serveFlags.ts"

/** How callers come in. */
export type Way = "stdio" | "keys" | "oauth" | "sign-in"

export const wayOf = ({ http, issuer, "sign-in": provider }: ServeSettings): Way =>
  !http ? "stdio" : issuer?.length ? "oauth" : provider ? "sign-in" : "keys"

type Options = Pick<CountersignOptions, "confirmations" | "rules" | "apis">

export interface Asked {
  readonly text: string
  /** False when some clients get no person: their model confirms, or their call is refused. */
  readonly isAlwaysAPerson: boolean
}

function placesOf({ confirmations = {} }: Options, way: Way): Array<string> {
  const { level, openBrowser, terminal, approvalClient } = confirmations
  if (way === "keys") return ["on a page where they sign in with their API key"]
  if (way === "sign-in") return ["on a page where they sign in at the provider"]
  if (way === "oauth") return approvalClient ? ["on a page where they sign in at the issuer"] : []
  return [
    ...(openBrowser ? ["on a page in the browser"] : []),
    ...(terminal && level !== "approval" ? ["at a terminal, with countersign approve"] : []),
  ]
}

function byLevel(options: Options, way: Way): Asked {
  const level = options.confirmations?.level ?? "ask"
  if (level === "token")
    return {
      isAlwaysAPerson: false,
      text: "Nobody is asked (level token): the model confirms a destructive call itself.",
    }
  const inClient = "Before a destructive call a person is asked in their client"
  if (level === "auto")
    return {
      isAlwaysAPerson: false,
      text: `${inClient} (level auto). If that cannot ask, the model confirms by itself.`,
    }
  const places = placesOf(options, way).join(", or else ")
  if (level === "approval")
    return {
      isAlwaysAPerson: true,
      text: `Before a destructive call a person is asked ${places} (level approval).`,
    }
  if (places) return { isAlwaysAPerson: true, text: `${inClient}, or else ${places}.` }
  const remedy =
    way === "oauth" ? "set COUNTERSIGN_APPROVAL_CLIENT_ID" : "set BROWSER or leave out --ledger memory"
  return { isAlwaysAPerson: false, text: `${inClient}. If that cannot ask, the call is refused: ${remedy}.` }
}

export const rulesIn = (options: Options): Array<Rule> =>
  [options, ...Object.values(options.apis ?? {})].flatMap((one) => one?.rules ?? [])

/** What a server says as it starts, and `doctor` too. */
export function whoIsAsked(options: Options, way: Way): Asked {
  const asked = byLevel(options, way)
  const rules = rulesIn(options)
  const others = new Set(rules.flatMap(({ approvers }) => (approvers ? describeApprovers([approvers]) : [])))
  const sentences = [
    asked.text,
    ...(rules.some(({ confirm }) => confirm) ? ["Rules set another level for some tools."] : []),
    ...(others.size > 0 ? [`Some calls wait for a second person: ${[...others].join("; ")}.`] : []),
  ]
  return { ...asked, text: sentences.join(" ") }
}
