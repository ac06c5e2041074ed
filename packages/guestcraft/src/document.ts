import { type CountersignOptions, isObject, type JsonObject } from "@countersign/library"
import { API_ROOT, belowRoot } from "./conventions.ts"

/** The document with every path from the instance root, and no server of a path's own. */
function fromInstanceRoot({ paths, ...rest }: JsonObject): JsonObject {
  const items = Object.entries(isObject(paths) ? paths : {}).filter(([path]) => path.startsWith("/"))
  const moved = items.map(([path, item]) => [
    API_ROOT + belowRoot(path),
    isObject(item) ? { ...item, servers: undefined } : item,
  ])
  return { ...rest, paths: Object.fromEntries(moved) }
}

/** Where an instance's document is, and how it is read. */
export const documentAt = (
  baseUrl: string,
): Pick<CountersignOptions, "openapi" | "transform" | "anonymousFirst"> => ({
  openapi: `${baseUrl}${API_ROOT}/openapi.json`,
  transform: fromInstanceRoot,
  anonymousFirst: true,
})
