import { words } from "./terms.ts"
import verbs from "./verbs.json" with { type: "json" }

const list = (text: string) => new Set(text.split(/\s+/))
const anyVerb = new Set(verbs)
const readVerbs = list(
  "get list show find fetch read view retrieve search look lookup see check browse download count query",
)
const writeVerbs =
  list(`create add make post start open register submit send insert upload update change edit modify set
  rename move replace patch put delete remove erase drop destroy discard cancel clear revoke stop purge`)
const questionWords = list("what which who whose where when why how is are am was were do does did has")
/** What follows the verb of an order, as in "archive this" or "turn off". */
const objectWords = list(
  "a an the this that these those my our their his her its it me him them us all up down off out",
)
const politeness =
  /^(please|(how (do|can)|can|could|would) (i|we|you)( please)?|how to|(i|we) (want|need) to)\s+/i

function clauseLeaning(clause: string): number {
  const [first = "", second = ""] = words(clause.trim().replace(politeness, ""))
  if (questionWords.has(first) || readVerbs.has(first)) return -1
  if (writeVerbs.has(first) || objectWords.has(second)) return 1
  return anyVerb.has(first) ? 0.5 : 0
}

/**
 * From -1 for a query that asks to read, to 1 for one that asks for a change.
 * People give their reason first, so the last clause that leans either way decides.
 */
export const leaning = (query: string): number =>
  query
    .split(/[,;.] /)
    .map(clauseLeaning)
    .findLast(Boolean) ?? 0

export const hasPlural = (query: string): boolean => words(query).some((word) => /..[^siu]s$/.test(word))

/** Many APIs search with POST. */
export const soundsLikeRead = (title: string): boolean => readVerbs.has(words(title)[0] ?? "")
