// What each kind of patch makes of a value.
import {
  entriesOf,
  isList,
  isObject,
  type Json,
  MAX_DEPTH,
  memberOf,
  sizeOf,
  type Steps,
  valueAt,
} from "@countersign/core"
import { applyPatch, type Operation } from "rfc6902"
import { listOf, objectOf, textOf } from "../model/loose.ts"
import { type Member, pointerTo, stepsOfPointer, withMembers } from "../model/paths.ts"
import { type FieldPath, valuesAlong } from "./FieldPath.ts"
import type { Shape } from "./schemas.ts"
import { holdsMask, isSame } from "./Thing.ts"

/** RFC 7396. */
export const mergePatched = (target: Json | undefined, patch: Json): Json =>
  isObject(patch)
    ? withMembers(
        target,
        entriesOf(patch).map(([key, member]) => [
          key,
          member === null ? undefined : mergePatched(memberOf(target, key), member),
        ]),
      )
    : patch

/** The field by which Kubernetes matches the items of this list, if it merges them. */
function mergeKeyOf(shape: Shape, items: ReadonlyArray<Json>): string | undefined {
  const key = shape.says("type") ? textOf(shape.says("x-kubernetes-patch-merge-key")) : "name"
  return key && items.every((item) => memberOf(item, key) !== undefined) ? key : undefined
}

/** About what Kubernetes makes of a strategic merge patch. Only its dry run knows. */
export function* strategicallyPatched(
  target: Json | undefined,
  patch: Json,
  shape: Shape,
): Steps<Json | undefined> {
  yield
  if (isList(patch)) {
    const key = mergeKeyOf(shape, patch)
    if (!isList(target)) return patch
    const isSet = shape.says("x-kubernetes-patch-strategy") === "merge" && !patch.some(isObject)
    if (isSet) return [...new Set([...patch, ...target])]
    if (key === undefined) return patch
    const byKey = (items: ReadonlyArray<Json>) => new Map(items.map((item) => [memberOf(item, key), item]))
    const [there, sent] = [byKey(target), byKey(patch)]
    const items: Array<Json> = []
    for (const item of [...patch.filter((one) => !there.has(memberOf(one, key))), ...target]) {
      const [old, update] = [there.get(memberOf(item, key)), sent.get(memberOf(item, key))]
      const patched = update === undefined ? item : yield* strategicallyPatched(old, update, shape.at([0]))
      if (patched !== undefined) items.push(patched)
    }
    return items
  }
  if (!isObject(patch)) return patch ?? undefined
  const { $patch: directive, $retainKeys: retained, ...fields } = patch
  if (directive === "delete") return undefined
  const stays = isList(retained) ? new Set(retained) : undefined
  const held = directive === "replace" ? [] : entriesOf(objectOf(target))
  const kept = Object.fromEntries(held.filter(([key]) => stays?.has(key) ?? true))
  const patched: Array<Member> = []
  for (const [key, member] of entriesOf(fields))
    patched.push([key, yield* strategicallyPatched(memberOf(kept, key), member, shape.at([key]))])
  return withMembers(kept, patched)
}

/** Whether the value at this place is masked, holds a mask, or lies within one. */
export function isMaskedAt(root: Json | undefined, steps: FieldPath): boolean {
  const values = valuesAlong(root, steps)
  return holdsMask(values.find((value) => typeof value === "string") ?? values.at(-1))
}

/** Each copy can double a value, so there is a limit on the characters that a patch copies. */
const MOST_COPIED = 1_000_000

export interface JsonPatched {
  /** Absent when an operation could not be followed. */
  readonly value?: Json | undefined
  /** That operation, such as `remove /tags/3`. */
  readonly stoppedAt?: string | undefined
  /** The operations that copy, move or test a masked value. */
  readonly onMasked: ReadonlyArray<string>
}

/** RFC 6902. The library does what changes a value. What reads one is done here, where a mask can be seen. */
export function* jsonPatched(target: Json, patch: ReadonlyArray<Json>): Steps<JsonPatched> {
  const holder = { root: structuredClone(target) }
  const onMasked: Array<string> = []
  let copied = 0

  function change(op: string, path: Json | undefined, value?: Json): boolean {
    const steps = stepsOfPointer(path)
    if (steps.length > MAX_DEPTH) return false
    const parent = valueAt(holder, ["root", ...steps].slice(0, -1))
    // The library skips these names, and takes what a value inherits for its own.
    if (steps.some((step) => step in Object.prototype || step === "prototype")) return false
    if (!(isObject(parent) || (isList(parent) && /^(\d+|-)$/.test(steps.at(-1) ?? "")))) return false
    if (op !== "add" && valueAt(holder.root, steps) === undefined) return false
    return applyPatch(holder, [{ op, path: `/root${pointerTo(steps)}`, value } as Operation])[0] === null
  }

  for (const { op, path, from, value } of listOf(patch).map(objectOf)) {
    yield
    const name = textOf(op)
    const source = stepsOfPointer(name === "test" ? path : from)
    const reads = /^(test|copy|move)$/.test(name)
    const found = reads ? valueAt(holder.root, source) : undefined
    const isMasked = reads && isMaskedAt(holder.root, source)
    if (isMasked) onMasked.push(`${name} ${pointerTo(source)}`)
    copied += sizeOf(found ?? null)
    const stopped = { stoppedAt: `${name} ${textOf(path)}`, onMasked }
    if (copied > MOST_COPIED) return stopped
    const isDone = !reads
      ? change(name, path, value)
      : name === "test"
        ? isMasked || isSame(found, value)
        : found !== undefined && (name === "copy" || change("remove", from)) && change("add", path, found)
    if (!isDone) return stopped
  }
  return { value: holder.root ?? null, onMasked }
}
