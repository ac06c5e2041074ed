import { words } from "./terms.ts"
import verbs from "./verbs.json" with { type: "json" }

const list = (text: string) => new Set(text.split(/\s+/))
const anyVerb = new Set(verbs)
const readVerbs = list(
  "get list show find fetch read view retrieve search look lookup see check browse download count query",
)
const createVerbs = list("create add make post start open register submit send insert upload new")
const updateVerbs = list("update change edit modify set rename move replace patch put correct fix adjust")
const deleteVerbs = list(
  "delete remove erase drop destroy discard cancel clear revoke stop purge kill wipe scrap",
)
const writeVerbs = new Set([...createVerbs, ...updateVerbs, ...deleteVerbs])
const questionWords = list("what which who whose where when why how is are am was were do does did has")
/** What follows the verb of an order, as in "archive this" or "turn off". */
const objectWords = list(
  "a an the this that these those my our their his her its it me him them us all up down off out",
)
const politeness =
  /^(please|(how (do|can)|can|could|would) (i|we|you)( please)?|how to|(i|we) (want|need) to)\s+/i

/** Phrases whose first word alone would mislead. */
const phrases: ReadonlyArray<readonly [RegExp, string]> = [
  [/\b(get rid of|throw (away|out)|take (down|away)|do away with)\b/gi, "delete"],
  [/\b(I|we) (don['’]t|do not|no longer) (want|need)( to)?\b/gi, "remove"],
  [/\b(I|we) (want|need) (a copy of|to (know|see))\b/gi, "get"],
  [/\b(give|tell|get) (me|us)\b/gi, "show"],
  [/\bset up\b/gi, "create"],
]

/** The query with each such phrase as the verb that it stands for. */
export const plainly = (query: string): string =>
  phrases.reduce((text, [phrase, verb]) => text.replace(phrase, verb), query)

const clausesOf = (query: string): string[][] =>
  query.split(/[,;.] /).map((clause) => words(clause.trim().replace(politeness, "")))

function clauseLeaning([first = "", second = ""]: readonly string[]): number {
  if (questionWords.has(first) || readVerbs.has(first)) return -1
  if (writeVerbs.has(first) || objectWords.has(second)) return 1
  return anyVerb.has(first) ? 0.5 : 0
}

/**
 * From -1 for a query that asks to read, to 1 for one that asks for a change.
 * People give their reason first, so the last clause that leans either way decides.
 */
export const leaning = (query: string): number => clausesOf(query).map(clauseLeaning).findLast(Boolean) ?? 0

export type Change = "create" | "update" | "delete"

export interface AskedChange {
  /** Nothing for a verb of the API's own, such as "close", and for adding to a record or taking from it. */
  readonly kind: Change | undefined
  /** The words for a record that may be updated to that end: the issue to close, the pod to add a label to. */
  readonly record: string
  /** Something is added to the record or taken from it, so the record itself is neither made nor deleted. */
  readonly isOfPart: boolean
  readonly mayDelete: boolean
}

/** What a query asks to change, if it asks for a change. */
export function changeAskedFor(query: string): AskedChange | undefined {
  const clause = clausesOf(query).findLast(clauseLeaning)
  if (!clause || clauseLeaning(clause) < 0) return undefined
  const [verb = ""] = clause
  const mayDelete = deleteVerbs.has(verb)
  const preposition = /^(add|remove)$/.test(verb)
    ? clause.findIndex((word) => /^(to|from|on)$/.test(word))
    : -1
  if (preposition > 0)
    return { kind: undefined, record: clause.slice(preposition).join(" "), isOfPart: true, mayDelete }
  const kind = updateVerbs.has(verb)
    ? "update"
    : createVerbs.has(verb)
      ? "create"
      : mayDelete
        ? "delete"
        : undefined
  return { kind, record: kind ? "" : clause.slice(1).join(" "), isOfPart: false, mayDelete }
}

/** The kind of change that an operation makes, by its own verb or else by its method. */
export function changeMadeBy(title: string, method = "", path = ""): Change | undefined {
  const [verb = ""] = words(title).map((word) => word.replace(/s$/, ""))
  if (method === "DELETE") return "delete"
  if (method === "PATCH" || updateVerbs.has(verb)) return "update"
  if (/^(create|add)$/.test(verb)) return "create"
  if (/^(delete|remove)$/.test(verb)) return "delete"
  return method === "PUT" && path.endsWith("}") ? "update" : undefined
}

/** The words with a capital within a sentence, which most likely name a person or a thing. */
export const namesIn = (query: string): string[] =>
  query.match(/(?<=[\p{L}\d,'"] ['"]?)\p{Lu}\p{Ll}+(?![\p{L}\d])/gu) ?? []

export const hasPlural = (query: string): boolean => words(query).some((word) => /..[^siu]s$/.test(word))

/** Many APIs search with POST. */
export const soundsLikeRead = (title: string): boolean => readVerbs.has(words(title)[0] ?? "")
