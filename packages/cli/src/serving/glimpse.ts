import { closeSync, openSync, readSync, statSync } from "node:fs"
import { entriesOf, isDestructive, isObject, type JsonObject, type Toolset } from "@countersign/core"
import { inspect, type OneCallerOptions } from "@countersign/library"
import { type Listing, listingOf, resourcesBy } from "@countersign/mcp"
import { locate, objectOf } from "@countersign/openapi"
import * as Effect from "effect/Effect"

/** A smaller document is read whole about as quickly. */
const LARGE_BYTES = 2_000_000
const HEAD_BYTES = 1_000_000
/** A few more than are ever listed one by one. */
const ENOUGH_OPERATIONS = 110
const NEXT_PATH = /,\s*"\/[^"]*"\s*:\s*\{/g
const METHOD = /^(get|put|post|delete|patch)$/

/** False for what is no local file, or cannot be read. */
export function isLarge(source: OneCallerOptions["openapi"]): boolean {
  try {
    return typeof source === "string" && statSync(locate(source)).size >= LARGE_BYTES
  } catch {
    return false
  }
}

function headOf(file: URL): string {
  const [descriptor, bytes] = [openSync(file, "r"), Buffer.allocUnsafe(HEAD_BYTES)]
  try {
    return bytes.toString("utf8", 0, readSync(descriptor, bytes))
  } finally {
    closeSync(descriptor)
  }
}

/** The document up to its first paths, without what may refer to the rest. Throws unless the cut leaves JSON. */
function abridged(head: string): JsonObject | undefined {
  const cut = [...head.matchAll(NEXT_PATH)].slice(0, ENOUGH_OPERATIONS).at(-1)?.index
  const root = cut === undefined ? undefined : objectOf(JSON.parse(`${head.slice(0, cut)}}}`))
  if (!isObject(root?.info)) return undefined
  const paths: Record<string, JsonObject> = {}
  let operations = 0
  for (const [path, item] of entriesOf(objectOf(root.paths))) {
    const bare = entriesOf(objectOf(item))
      .filter(([method]) => METHOD.test(method))
      .map(([method, whole]) => [
        method,
        { ...objectOf(whole), parameters: [], requestBody: undefined, responses: {} },
      ])
    paths[path] = Object.fromEntries(bare)
    if ((operations += bare.length) >= ENOUGH_OPERATIONS) break
  }
  return { ...root, paths }
}

export const isSearched = ({ listed, tools }: Toolset): boolean =>
  !tools.every((tool) => listed.includes(tool))

/**
 * A large API is listed as a few search tools, whatever its operations are. So the start of a JSON file is enough to
 * make that list, once it shows each kind of operation that the list depends on. Nothing when it does not.
 */
export function glimpse(options: OneCallerOptions): Effect.Effect<Listing | undefined> {
  const { openapi: path, listing, pin = [], overlays = [], readOnly } = options
  if (
    typeof path !== "string" ||
    listing === "all" ||
    pin.length > 0 ||
    overlays.length > 0 ||
    !isLarge(path)
  )
    return Effect.undefined
  return Effect.gen(function* () {
    const openapi = yield* Effect.try(() => abridged(headOf(locate(path))))
    if (!openapi) return undefined
    const { toolset, tools } = yield* inspect({ ...options, openapi })
    const showsEachKind =
      tools.some(({ endpoint }) => endpoint?.address) &&
      (readOnly || tools.some(({ effect }) => isDestructive(effect)))
    return isSearched(toolset) && showsEachKind
      ? listingOf(toolset, resourcesBy(options.resourceUri))
      : undefined
  }).pipe(Effect.orElseSucceed(() => undefined)) // The whole document is then read, and what is wrong is reported.
}
