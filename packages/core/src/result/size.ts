import { exactDigits, isList, type Json } from "../json.ts"
import { keysOf } from "../parseInSteps.ts"

/** Clients' JSON parsers give up at about 200 levels, and a result lies a few levels down in its message. */
export const MAX_DEPTH = 128

// oxlint-disable-next-line no-control-regex -- JSON escapes these.
const MAY_BE_ESCAPED = /["\\\u0000-\u001f\ud800-\udfff]/

const textSize = (text: string): number =>
  MAY_BE_ESCAPED.test(text) ? JSON.stringify(text).length : text.length + 2

/** With its colon and comma. */
export const keySize = (key: string): number => textSize(key) + 2

/**
 * The printed size in the longer of the two forms, or some number above `limit` as soon as that is passed.
 * `atLeast` keeps such numbers, since even a first look at an object lists all of its keys.
 */
export function sizeOf(value: Json, limit = Infinity, depth = 0, atLeast?: Map<object, number>): number {
  if (typeof value === "string") {
    const text = exactDigits(value) ?? value
    return text.length > limit ? text.length + 2 : textSize(text)
  }
  if (typeof value !== "object" || value === null) return String(value).length
  if (depth >= MAX_DEPTH) return Infinity
  const known = atLeast?.get(value) ?? 0
  if (known > Math.max(0, limit)) return known
  let size = 1
  if (isList(value)) {
    for (const item of value) {
      size += 1 + sizeOf(item ?? null, limit - size, depth + 1, atLeast)
      if (size > limit) break
    }
  } else {
    for (const key of keysOf(value)) {
      const member = value[key]
      if (member !== undefined) size += keySize(key) + sizeOf(member, limit - size, depth + 1, atLeast)
      if (size > limit) break
    }
  }
  if (size > limit) atLeast?.set(value, size)
  return Math.max(2, size)
}

/** What is left of `room` after the least that a value can print as. It takes a fraction of the time of `sizeOf`. */
function roomAfter(value: Json | undefined, room: number, depth: number): number {
  if (typeof value === "string") return room - (exactDigits(value) ?? value).length
  if (typeof value !== "object" || value === null) return room
  if (depth >= MAX_DEPTH) return -1
  let left = room
  if (isList(value)) {
    for (const item of value) if ((left = roomAfter(item, left - 1, depth + 1)) < 0) break
  } else {
    for (const key of keysOf(value)) {
      const member = value[key]
      if (member !== undefined && (left = roomAfter(member, left - key.length - 4, depth + 1)) < 0) break
    }
  }
  return left
}

/** False for a value that is sure to print longer than `limit`. Any other is small enough to print and see. */
export const mayFit = (value: Json, limit: number): boolean => roomAfter(value, limit, 0) >= 0

/** V8 takes about four times as long over each member of an object that has more. */
const WIDE = 1000

/**
 * Whether it is nested too deep, or holds over `most` values, where a text counts as `weightOf` says. A long path adds
 * to each value at its end, since whatever speaks of that value repeats it. It counts no further than it must.
 */
export function outweighs(
  root: Json | undefined,
  most: number,
  weightOf: (text: string) => number,
  pathPerValue = 256,
): boolean {
  function after(value: Json | undefined, room: number, depth: number, pathLength: number): number {
    let left =
      room - Math.floor(pathLength / pathPerValue) - (typeof value === "string" ? weightOf(value) : 1)
    if (typeof value !== "object" || value === null) return left
    if (depth >= MAX_DEPTH) return -1
    if (isList(value)) {
      for (const item of value) if ((left = after(item, left, depth + 1, pathLength + 4)) < 0) break
    } else {
      const keys = keysOf(value)
      if (keys.length > WIDE) left -= 3 * keys.length
      for (const key of keys)
        if ((left = after(value[key], left - (key.length >> 4), depth + 1, pathLength + key.length + 4)) < 0)
          break
    }
    return left
  }
  return after(root, most, 0, 0) < 0
}

/** The start of a text that prints within `room` characters. */
export function startOf(text: string, room: number): string {
  let start = text.slice(0, Math.max(0, room))
  while (start !== "" && textSize(start) > room) {
    start = start.slice(0, Math.floor((start.length * room) / (textSize(start) + 1)))
  }
  return start === text ? text : start.replace(/[\ud800-\udbff]$/, "")
}
