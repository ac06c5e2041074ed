import { isList, isObject, type Json, type JsonObject, memberOf, messageOf } from "@countersign/core"
import { type JSONValue, query } from "json-p3"
import { DocumentError } from "../model/DocumentError.ts"

type Container = Record<string | number, Json | undefined>

function merged(target: Json | undefined, update: Json): Json {
  if (isList(target)) return target.concat(update)
  if (!isObject(target) || !isObject(update)) return structuredClone(update)
  const updated = Object.entries(update).map(([key, value = null]) => {
    const old = memberOf(target, key)
    return [key, isList(old) && !isList(value) ? value : merged(old, value)]
  })
  return { ...target, ...Object.fromEntries(updated) }
}

function applyAction(holder: { document: Json }, action: Json): void {
  if (!isObject(action) || typeof action.target !== "string") throw new Error("it needs a target")
  const find = (path: string) => query(path, holder.document as JSONValue)
  const copied = typeof action.copy === "string" ? find(action.copy).values() : undefined
  if (copied && copied.length !== 1) throw new Error(`copy must match one node, and matches ${copied.length}`)
  const update = copied ? (copied[0] as Json) : action.update
  if (action.remove !== true && update === undefined) throw new Error("it needs update, copy or remove: true")
  const locations = find(action.target).locations()
  if (locations.length === 0) throw new Error(`its target ${action.target} matches nothing`)
  // From the last and the innermost, so that no change moves a node that is still to come.
  for (const location of locations.reverse()) {
    const steps = ["document", ...location]
    const key = steps.pop() ?? ""
    const parent = steps.reduce((node, step) => node[step] as Container, holder as Container)
    if (action.remove !== true) parent[key] = merged(parent[key], update ?? null)
    else if (Array.isArray(parent)) parent.splice(Number(key), 1)
    else delete parent[key]
  }
}

/** Applies an OpenAPI Overlay to a copy, in which no two places share a node as YAML aliases do. */
export function applyOverlay(document: JsonObject, overlay: Json | undefined, name: string): JsonObject {
  if (!isObject(overlay) || overlay.overlay === undefined || !isList(overlay.actions)) {
    throw new DocumentError(`${name} is not an OpenAPI Overlay: it needs the fields overlay and actions.`)
  }
  const holder = { document: JSON.parse(JSON.stringify(document)) as JsonObject }
  for (const [index, action] of overlay.actions.entries()) {
    try {
      applyAction(holder, action)
    } catch (error) {
      throw new DocumentError(`${name}, action ${index + 1}: ${messageOf(error)}.`)
    }
  }
  return holder.document
}
