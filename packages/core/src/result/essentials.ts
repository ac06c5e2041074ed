import { asName } from "../memo.ts"
import { isObject, type Json } from "../json.ts"
import { keysOf } from "../parseInSteps.ts"
import { keySize, sizeOf } from "./size.ts"

const CURSOR = /cursor|continu|next|token$|marker|has_?more|^(after|before|offset|page|total.*|count)$/i
const OWN_ID = /^(_?id|uid|uuid|guid|key|sha|sid|arn)$/i
const NAME = /^(name|namespace|title|number|slug|code|login|path|sku|etag|state|status)$/i
const OTHER_ID = /[a-z](Id|ID|Arn|Name)$|[_-](id|name|key)$/

/** What the model needs to get the next page and to name a thing again, the most needed first. */
const RANKS = [CURSOR, OWN_ID, NAME, OTHER_ID]
export const LAST_RANK = RANKS.length - 1

export function rankOf(key: string): number {
  const rank = RANKS.findIndex((pattern) => pattern.test(asName(key)))
  return rank < 0 ? Infinity : rank
}

export function essentialsFirst(keys: ReadonlyArray<string>): Array<string> {
  const essential: Array<{ key: string; rank: number }> = []
  const others: Array<string> = []
  for (const key of keys) {
    const rank = rankOf(key)
    if (rank > LAST_RANK) others.push(key)
    else essential.push({ key, rank })
  }
  return essential
    .sort((a, b) => a.rank - b.rank)
    .map(({ key }) => key)
    .concat(others)
}

/** An object with more members than this is a collection, not a record. */
export const MAX_RECORD_MEMBERS = 200
const MAX_DEPTH = 3
/** A longer text is prose, whatever its key is. */
const MAX_LENGTH = 4096

/** The room for a member with only its essentials up to this rank, or 0 if it has none. */
export function essentialSize(key: string, value: Json, rank: number, depth = 0): number {
  if (isObject(value)) {
    const inner = innerSize(value, rank, depth)
    return inner && keySize(key) + inner
  }
  if (typeof value === "object" || rankOf(key) > rank) return 0
  const size = sizeOf(value, MAX_LENGTH)
  return size > MAX_LENGTH ? 0 : keySize(key) + size
}

/** The same for a value without its key. */
export function innerSize(value: Json, rank: number, depth = 0): number {
  if (!isObject(value) || depth > MAX_DEPTH) return 0
  const keys = keysOf(value)
  if (keys.length > MAX_RECORD_MEMBERS) return 0
  const embeddedRank = rankForEmbedded(keys, rank)
  let size = 0
  for (const key of keys) {
    const member = value[key] ?? null
    size += essentialSize(key, member, isObject(member) ? embeddedRank : rank, depth + 1)
  }
  return size && size + 2
}

/** When an object has its own id, the ids of the objects within it are not essential. Only their cursors are. */
export const rankForEmbedded = (keys: ReadonlyArray<string>, rank: number): number =>
  keys.some((key) => OWN_ID.test(key)) ? 0 : rank
