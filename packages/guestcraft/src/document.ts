import { type CountersignOptions, isList, isObject, type Json, type JsonObject } from "@countersign/library"
import { API_ROOT, belowRoot, WORKSPACE_HEADER, WORKSPACE_ID } from "./conventions.ts"

/** The document with every path from the instance root, and no server of a path's own. */
function fromInstanceRoot({ paths, ...rest }: JsonObject): JsonObject {
  const items = Object.entries(isObject(paths) ? paths : {}).filter(([path]) => path.startsWith("/"))
  const moved = items.map(([path, item]) => [
    API_ROOT + belowRoot(path),
    isObject(item) ? { ...item, servers: undefined } : item,
  ])
  return { ...rest, paths: Object.fromEntries(moved) }
}

/** Wherever the workspace header is declared, it takes only an id, so an empty one cannot displace the default. */
function withWorkspaceIds(node: JsonObject): JsonObject {
  if (node.in === "header" && typeof node.name === "string" && node.name.toLowerCase() === WORKSPACE_HEADER)
    return { ...node, schema: { type: "string", pattern: WORKSPACE_ID.source } }
  const within = (value: Json): Json =>
    isList(value) ? value.map(within) : isObject(value) ? withWorkspaceIds(value) : value
  return Object.fromEntries(Object.entries(node).map(([key, value]) => [key, value && within(value)]))
}

/** Where an instance's document is, and how it is read. */
export const documentAt = (
  baseUrl: string,
): Pick<CountersignOptions, "openapi" | "transform" | "anonymousFirst"> => ({
  openapi: `${baseUrl}${API_ROOT}/openapi.json`,
  transform: (document) => withWorkspaceIds(fromInstanceRoot(document)),
  anonymousFirst: true,
})
