import type { CountersignOptions } from "@countersign/library"
import { rulesIn } from "../settings/whoIsAsked.ts"
import type { Client } from "./clients.ts"

type Options = Pick<CountersignOptions, "confirmations" | "rules">

const BEFORE = "Before a destructive call"

function byLevel({ title, asks }: Client, { confirmations = {} }: Options): string {
  const { level = "ask", openBrowser, terminal } = confirmations
  const toBeAsked = "To be asked yourself, connect with --confirm ask."
  if (level === "token") return `Nobody is asked: the model confirms a destructive call itself. ${toBeAsked}`
  if (level === "approval") return `${BEFORE} you decide on a page that opens in your browser.`
  if (asks.includes("stdio")) return `${BEFORE} you are shown what it would do, and asked, in ${title}.`
  const cannot = `${title} cannot show Countersign's question`
  if (level === "auto") return `${cannot}, so the model confirms a destructive call itself. ${toBeAsked}`
  const places = [
    ...(openBrowser ? ["on a page that opens in your browser"] : []),
    ...(terminal ? ['at a terminal, with "countersign approve"'] : []),
  ]
  return places.length > 0
    ? `${cannot}. ${BEFORE} you decide ${places.join(", or ")}.`
    : `${cannot}, so a destructive call is refused. Set BROWSER, or leave out --ledger memory.`
}

/** Who is asked in this client, by a server that it starts with these options. */
export function whoConfirmsLocally(client: Client, options: Options): string {
  const hasExceptions = rulesIn(options).some(({ confirm, approvers }) => confirm ?? approvers)
  return byLevel(client, options) + (hasExceptions ? " Your rules say otherwise for some tools." : "")
}

/** The same for a server whose settings we cannot see. */
export const whoConfirmsRemotely = ({ title, asks }: Client): string =>
  `The server's settings decide who confirms a destructive call. By default ${
    asks.includes("http")
      ? `you are asked in ${title}`
      : "the assistant gives you a link to the server's approval page, and you decide there"
  }.`
