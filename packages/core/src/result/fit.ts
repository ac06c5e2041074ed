import { exactDigits, isList, isObject, type Json, type JsonObject } from "../json.ts"
import { keysAtEnds, keysOf } from "../parseInSteps.ts"
import {
  essentialsFirst,
  essentialSize,
  innerSize,
  LAST_RANK,
  MAX_RECORD_MEMBERS,
  rankForEmbedded,
  rankOf,
} from "./essentials.ts"
import { keySize, MAX_DEPTH, sizeOf, startOf } from "./size.ts"

/** What was lost at one place. A path is a JMESPath expression, with `[]` or `*` for every member. */
export type Loss =
  | { readonly kind: "field"; readonly path: string }
  | { readonly kind: "text"; readonly path: string; readonly start: string }
  | { readonly kind: "items" | "keys"; readonly path: string; readonly kept: number; readonly of: number }

export interface Fitted {
  readonly value: Json
  readonly losses: ReadonlyArray<Loss>
}

/** With less room than this, a shortened value tells nothing. */
const USEFUL = 40
/** The room for each item of a collection that is too long to keep even the identifiers of all. */
const SAMPLE_ITEM = 240
/** The least room for an item that has no identifier to stand for it. */
const NAMELESS_ITEM = 1000

/** A cursor stands at one end of a huge collection, and far fewer members than this fit in a result. */
const SEARCHED_AT_EACH_END = 20_000
/** After so many keys in all, a collection is searched only as far as it has room. */
const MOST_SEARCHED = 100_000

/** A member of an object or a list. `size` and `floor` include the `overhead` of its key and comma. */
interface Part {
  readonly key: string
  readonly value: Json
  readonly path: string
  readonly overhead: number
  readonly size: number
  /** The room that is reserved for it. */
  floor: number
  fitted?: Json | undefined
}

const sum = (numbers: ReadonlyArray<number>): number => numbers.reduce((total, number) => total + number, 0)

const stepTo = (path: string, step: string): string => (path ? `${path}.${step}` : step)
const quoted = (key: string): string => (/^[A-Za-z_]\w*$/.test(key) ? key : JSON.stringify(key.slice(0, 80)))

/** Reserves room for cursors, then for ids, then for names, for as long as there is any. */
function reserveEssentials(parts: ReadonlyArray<Part>, room: number): void {
  const embeddedRank = rankForEmbedded(
    parts.map(({ key }) => key),
    LAST_RANK,
  )
  let free = room
  for (let rank = 0; rank <= LAST_RANK; rank++) {
    for (const part of parts) {
      const isEmbedded = isObject(part.value)
      if (isEmbedded && rank > embeddedRank) continue
      const more = essentialSize(part.key, part.value, rank) - part.floor
      // When room is short, an object gets what is left. An identifier gets none, since a part of one is useless.
      const granted = more <= free ? more : isEmbedded ? free : 0
      part.floor += granted
      free -= granted
    }
  }
}

/** The first members of a collection: all if their identifiers fit, or else as many samples as fit. */
function leading<A>(members: ReadonlyArray<A>, room: number, partOf: (member: A) => Part): Array<Part> {
  const parts: Array<Part> = []
  let reserved = 0
  for (const member of members) {
    const part = partOf(member)
    const least = innerSize(part.value, LAST_RANK) || NAMELESS_ITEM
    const isDivisible = typeof part.value === "object" || rankOf(part.key) > LAST_RANK
    part.floor = Math.min(part.size, room, isDivisible ? part.overhead + least : Infinity)
    parts.push(part)
    reserved += part.floor
    if (reserved > room) break
  }
  if (reserved <= room) return parts
  let left = room
  return parts.filter(({ floor, size }) => (left -= Math.max(floor, Math.min(size, SAMPLE_ITEM, room))) >= 0)
}

/** Shortens a value to `budget` characters. It keeps identifiers and cursors first, then small values, and cuts large ones. */
export function fit(whole: Json, budget: number, root = ""): Fitted {
  const atLeast = new Map<object, number>()
  const losses = new Map<string, Loss>()
  const lose = (loss: Loss) => losses.set(`${loss.kind} ${loss.path}`, loss)
  /** Of what has been shortened. Measuring it again at each level would take long for a deep value. */
  const sizes = new Map<Json, number>()
  let searched = 0

  const roomOf = ({ overhead, fitted }: Part): number =>
    fitted === undefined ? 0 : overhead + (sizes.get(fitted) ?? sizeOf(fitted))

  function madeOf(parts: ReadonlyArray<Part>, shortened: Json): Json {
    sizes.set(shortened, Math.max(2, 1 + sum(parts.map(roomOf))))
    return shortened
  }

  function worthSearching(keys: ReadonlyArray<string>, room: number): ReadonlyArray<string> {
    const ends = keysAtEnds(keys, searched < MOST_SEARCHED ? SEARCHED_AT_EACH_END : Math.max(1, room))
    searched += ends.length
    return ends
  }

  function fitValue(value: Json, room: number, path: string, depth: number): Json | undefined {
    if (sizeOf(value, room, depth, atLeast) <= room) return value
    if (depth >= MAX_DEPTH) return undefined
    if (isObject(value)) return room < 2 ? undefined : fitObject(value, room - 2, path, depth + 1)
    if (room < USEFUL) return undefined
    if (isList(value)) return fitList(value, room - 2, path, depth + 1)
    if (typeof value !== "string") return undefined
    const start = startOf(exactDigits(value) ?? value, room - 1)
    lose({ kind: "text", path, start })
    return `${start}…`
  }

  /** Fits each part in its reserved room plus an even share of the rest. Small parts go first, so large ones get what they leave. */
  function share(parts: ReadonlyArray<Part>, room: number, depth: number): void {
    let spare = room - sum(parts.map(({ floor }) => floor))
    for (const [index, part] of parts.toSorted((a, b) => a.size - a.floor - (b.size - b.floor)).entries()) {
      const { value, path, overhead, size, floor } = part
      const allowed =
        floor + Math.floor(Math.max(spare / (parts.length - index), Math.min(spare, 2 * USEFUL)))
      if (size <= allowed) part.fitted = value
      else if (floor > 0 || allowed - overhead >= USEFUL)
        part.fitted = fitValue(value, allowed - overhead, path, depth)
      spare += floor - roomOf(part)
    }
  }

  function fitObject(object: JsonObject, room: number, path: string, depth: number): Json {
    const all = keysOf(object)
    const isRecord = all.length <= MAX_RECORD_MEMBERS
    const keys = isRecord ? all.filter((key) => object[key] !== undefined) : all
    const partOf = (key: string): Part => {
      const value = object[key] ?? null
      const overhead = keySize(key)
      const size = overhead + Math.min(sizeOf(value, room, depth, atLeast), room + 1)
      return { key, value, overhead, size, floor: 0, path: stepTo(path, isRecord ? quoted(key) : "*") }
    }
    const parts = isRecord
      ? keys.map(partOf)
      : leading(essentialsFirst(worthSearching(keys, room)), room, partOf)
    if (isRecord) reserveEssentials(parts, room)
    share(parts, room, depth)
    const kept = parts.filter(({ fitted }) => fitted !== undefined)
    if (isRecord)
      for (const part of parts) if (part.fitted === undefined) lose({ kind: "field", path: part.path })
    if (!isRecord && kept.length < keys.length)
      lose({ kind: "keys", path, kept: kept.length, of: keys.length })
    return madeOf(kept, Object.fromEntries(kept.map(({ key, fitted }) => [key, fitted])))
  }

  function fitList(list: ReadonlyArray<Json>, room: number, path: string, depth: number): Json {
    const parts = leading(list, room, (value) => {
      const size = 1 + Math.min(sizeOf(value, room, depth, atLeast), room + 1)
      return { key: "", value, overhead: 1, size, floor: 0, path: `${path}[]` }
    })
    share(parts, room, depth)
    const kept: Array<Json> = []
    // A gap would give the items after it the wrong positions.
    for (const { fitted } of parts) {
      if (fitted === undefined) break
      kept.push(fitted)
    }
    if (kept.length < list.length) lose({ kind: "items", path, kept: kept.length, of: list.length })
    return madeOf(parts.slice(0, kept.length), kept)
  }

  // One level is left for the object that the value may be wrapped in.
  return { value: fitValue(whole, Math.floor(budget), root, 1) ?? null, losses: [...losses.values()] }
}
