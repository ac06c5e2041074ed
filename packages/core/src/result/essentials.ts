import { entriesOf, isObject, type Json, type JsonObject } from "../json.ts"

const OWN_ID = /^(_?id|uid|uuid|guid|key|sha|sid|arn)$/i
const IDENTIFIER =
  /^(name|namespace|number|slug|code|login|path|sku|etag)$|[a-z](Id|ID|Arn|Name)$|[_-](id|name|key)$/
const PAGING = /cursor|continu|next|token$|marker|has_?more|^(after|before|offset|page|total.*|count)$|pagin/i

/** Whether the model needs this field to name the thing again, or to get the next page. */
export const isEssential = (key: string): boolean =>
  OWN_ID.test(key) || IDENTIFIER.test(key) || PAGING.test(key)

const MAX_DEPTH = 3

/** Only the identifiers and cursors of a value, or nothing if it has none. */
export function essentialsOf(value: Json, depth = 0): JsonObject | undefined {
  if (!isObject(value) || depth > MAX_DEPTH) return undefined
  const members = entriesOf(value)
  // A thing with an id of its own is named well enough without the ids of what it embeds.
  const named = members.some(([key]) => OWN_ID.test(key))
  const kept = members.flatMap(([key, member]): Array<[string, Json]> => {
    if (typeof member !== "object") return isEssential(key) ? [[key, member]] : []
    const inner = named && !PAGING.test(key) ? undefined : essentialsOf(member, depth + 1)
    return inner ? [[key, inner]] : []
  })
  return kept.length > 0 ? Object.fromEntries(kept) : undefined
}
