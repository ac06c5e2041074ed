import { entriesOf, isList, isObject, type Json, type JsonObject } from "../json.ts"
import { essentialsOf, isEssential } from "./essentials.ts"

/** What was lost at one place. A path is a JMESPath expression, with `[]` for every item of a list. */
export type Loss =
  | { readonly kind: "field"; readonly path: string }
  | { readonly kind: "text"; readonly path: string }
  | { readonly kind: "items"; readonly path: string; readonly kept: number; readonly of: number }

export interface Fitted {
  readonly value: Json
  readonly losses: ReadonlyArray<Loss>
}

const MAX_DEPTH = 64
/** With less room than this, a shortened value tells nothing. */
const USEFUL = 40
/** The room for each item of a list that is too long to keep even the identifiers of all. */
const SAMPLE_ITEM = 240

/** The printed size, or any number above `limit` as soon as that is passed. */
function sizeOf(value: Json, limit: number, depth = 0): number {
  if (typeof value === "string" && value.length > limit) return value.length + 2
  if (typeof value !== "object" || value === null) return JSON.stringify(value).length
  if (depth > MAX_DEPTH) return Infinity
  let size = 2
  for (const [key, member] of isList(value) ? value.entries() : entriesOf(value)) {
    size += (typeof key === "string" ? keySize(key) : 1) + sizeOf(member, limit - size, depth + 1)
    if (size > limit) break
  }
  return size
}

const keySize = (key: string): number => JSON.stringify(key).length + 2

const stepTo = (path: string, key: string): string =>
  (path && `${path}.`) + (/^[A-Za-z_]\w*$/.test(key) ? key : JSON.stringify(key.slice(0, 80)))

/** The start of a text that prints within `room` characters. */
export function startOf(text: string, room: number): string {
  let start = text.slice(0, Math.max(0, room))
  while (start !== "" && JSON.stringify(start).length > room) {
    start = start.slice(0, Math.floor((start.length * room) / (JSON.stringify(start).length + 1)))
  }
  return start.isWellFormed() ? start : start.slice(0, -1)
}

/** Shares `budget` out so that identifiers and cursors come first, then small values, then large ones. */
export function fit(whole: Json, budget: number): Fitted {
  const losses = new Map<string, Loss>()
  const lose = (loss: Loss) => losses.set(`${loss.kind} ${loss.path}`, loss)

  function essentialSize(value: Json, room: number): number {
    const essentials = essentialsOf(value)
    return essentials ? Math.min(sizeOf(essentials, room), room) : 0
  }

  function fitValue(value: Json, room: number, path: string, depth: number): Json | undefined {
    if (sizeOf(value, room, depth) <= room) return value
    if (depth >= MAX_DEPTH) return undefined
    if (isObject(value)) return room < 2 ? undefined : fitObject(value, room, path, depth + 1)
    if (room < USEFUL) return undefined
    if (isList(value)) return fitList(value, room, path, depth + 1)
    if (typeof value !== "string") return undefined
    lose({ kind: "text", path })
    return `${startOf(value, room - 1)}…`
  }

  function fitObject(object: JsonObject, room: number, path: string, depth: number): Json {
    const essentials = essentialsOf(object)
    const members = entriesOf(object).map(([key, value]) => {
      const size = keySize(key) + sizeOf(value, room, depth)
      const essential = essentials && Object.hasOwn(essentials, key) ? essentials[key] : undefined
      const floor = essential === undefined ? 0 : Math.min(keySize(key) + sizeOf(essential, room), room / 2)
      return { key, value, size, floor: isEssential(key) && floor > 0 && size < room ? size : floor }
    })
    let reserved = members.reduce((sum, { floor }) => sum + floor, 0)
    let left = room - 2
    const kept = new Map<string, Json>()
    const bySize = members.toSorted((a, b) => a.size - b.size)
    for (const [index, { key, value, size, floor }] of bySize.entries()) {
      reserved -= floor
      const spare = Math.max(0, left - reserved - floor)
      const share = Math.max(spare / (bySize.length - index), Math.min(spare, 2 * USEFUL))
      const allowed = Math.floor(Math.min(left, floor + share))
      const worthwhile = size <= allowed || floor > 0 || allowed - keySize(key) >= USEFUL
      const fitted = worthwhile
        ? fitValue(value, allowed - keySize(key), stepTo(path, key), depth)
        : undefined
      if (fitted === undefined) {
        lose({ kind: "field", path: stepTo(path, key) })
        continue
      }
      kept.set(key, fitted)
      left -= keySize(key) + sizeOf(fitted, Infinity)
    }
    return Object.fromEntries(
      members.filter(({ key }) => kept.has(key)).map(({ key }) => [key, kept.get(key)]),
    )
  }

  function fitList(list: ReadonlyArray<Json>, room: number, path: string, depth: number): Json {
    // An item with no identifier is kept whole or not at all.
    const floorOf = (item: Json) => 1 + (essentialSize(item, room) || Math.min(sizeOf(item, room), room - 3))
    const floors: Array<number> = []
    let reserved = 0
    for (const item of list) {
      floors.push(floorOf(item))
      reserved += floors.at(-1) ?? 0
      if (reserved > room - 2) break
    }
    const keepsAll = reserved <= room - 2
    const kept: Array<Json> = []
    let left = room - 2
    for (const [index, floor] of floors.entries()) {
      if (floor > left) break
      reserved -= floor
      const spare = keepsAll ? (left - reserved - floor) / (floors.length - index) : SAMPLE_ITEM - floor
      const allowed = Math.floor(Math.min(left, floor + Math.max(0, spare))) - 1
      const fitted = fitValue(list[index] ?? null, allowed, `${path}[]`, depth)
      if (fitted === undefined) break
      kept.push(fitted)
      left -= 1 + sizeOf(fitted, Infinity)
    }
    if (kept.length < list.length) lose({ kind: "items", path, kept: kept.length, of: list.length })
    return kept
  }

  return { value: fitValue(whole, budget, "", 0) ?? null, losses: [...losses.values()] }
}
