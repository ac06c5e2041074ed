import { isObject, type Json, type JsonObject, lazily, memberOf } from "@countersign/core"
import { DocumentError } from "./DocumentError.ts"
import { objectOf, textOf } from "./loose.ts"

/** The root key under which the other files of a document are kept. */
export const FILES = "x-countersign-files"
const MAX_HOPS = 32

/** A parsed OpenAPI or Swagger document. */
export interface OpenApiDocument {
  readonly root: JsonObject
  readonly version: "2.0" | "3.0" | "3.1"
  /** Where it was read from. */
  readonly url?: URL | undefined
  /** What one reference names, if anything. */
  resolve(ref: string): Json | undefined
  /** The end of a chain of references, with the fields beside them laid over it. Throws if there is none. */
  follow(node: Json | undefined): JsonObject
}

function versionOf(root: JsonObject, name: string): OpenApiDocument["version"] {
  const declared = textOf(root.openapi ?? root.swagger).trim()
  if (/^2(\.0)*$/.test(declared)) return "2.0"
  if (/^3($|\.0)/.test(declared)) return "3.0"
  if (/^3\.\d/.test(declared)) return "3.1" // 3.2 adds fields, and changes none.
  if (declared)
    throw new DocumentError(
      `${name} has version ${declared.slice(0, 20)}. OpenAPI 3.0 to 3.2 and Swagger 2.0 are supported.`,
    )
  const indexed = Object.values(objectOf(root.paths))
    .map((entry) => textOf(memberOf(entry, "serverRelativeURL")).split("?")[0])
    .filter(Boolean)
  if (indexed.length > 0) {
    const examples = indexed.filter((path) => /\/v\d+$/.test(path ?? "")).slice(0, 3)
    throw new DocumentError(
      `${name} is an index of ${indexed.length} documents, not a document. Give one of them, such as ${examples.join(" or ")}, or /openapi/v2 for all.`,
    )
  }
  throw new DocumentError(`${name} is not an OpenAPI document: it has no openapi or swagger field.`)
}

function unescapeToken(token: string): string {
  const decoded = token.replace(/(%[0-9a-f]{2})+/gi, (escapes) =>
    Buffer.from(escapes.replaceAll("%", ""), "hex").toString(),
  )
  return decoded.replaceAll("~1", "/").replaceAll("~0", "~")
}

/** The schemas that name themselves, by `$id` or `#anchor`. */
function namedSchemas(root: JsonObject): Map<string, Json> {
  const named = new Map<string, Json>()
  const pending = new Set<Json | undefined>([root.components, root[FILES]])
  for (const node of pending) {
    if (typeof node !== "object" || node === null) continue
    if (isObject(node) && typeof node.$id === "string") named.set(node.$id, node)
    if (isObject(node) && typeof node.$anchor === "string") named.set(`#${node.$anchor}`, node)
    for (const member of Object.values(node)) if (typeof member === "object") pending.add(member)
  }
  return named
}

/** Checks that a JSON value is an OpenAPI or Swagger document, and throws if it is not. It does no I/O. */
export function parseOpenApiDocument(
  json: unknown,
  origin: { readonly name?: string; readonly url?: URL | undefined } = {},
): OpenApiDocument {
  const { name = "The document", url } = origin
  if (!isObject(json))
    throw new DocumentError(`${name} is not an OpenAPI document: it is empty, or not an object.`)
  const root = json
  const version = versionOf(root, name)
  if (root.paths !== undefined && root.paths !== null && !isObject(root.paths))
    throw new DocumentError(`${name} has paths that are not a map from path to operations.`)
  const named = lazily(() => namedSchemas(root))
  const resolved = new Map<string, Json | undefined>()

  function lookUp(ref: string): Json | undefined {
    const [location = "", fragment = ""] = ref.split("#")
    if (fragment !== "" && !fragment.startsWith("/")) return named().get(`#${fragment}`)
    const step = (node: Json | undefined, token: string) =>
      memberOf(node, token) ?? memberOf(node, unescapeToken(token))
    return fragment
      .split("/")
      .slice(1)
      .reduce(step, location === "" || location === root.$self ? root : named().get(location))
  }

  function resolve(ref: string): Json | undefined {
    if (!resolved.has(ref)) resolved.set(ref, lookUp(ref))
    return resolved.get(ref)
  }

  function broken(ref: string): DocumentError {
    const [, key, index = ""] = ref.split("/")
    const reason = key === FILES ? textOf(memberOf(memberOf(root[FILES], index), "error")) : ""
    return new DocumentError(
      reason || `The reference ${ref.replace(new RegExp(`/${FILES}/\\d+/value`), "")} points at nothing.`,
    )
  }

  function follow(node: Json | undefined, hops = 0): JsonObject {
    if (!isObject(node) || typeof node.$ref !== "string") return objectOf(node)
    if (hops > MAX_HOPS) throw new DocumentError(`The reference ${node.$ref} leads back to itself.`)
    const target = resolve(node.$ref)
    if (target === undefined) throw broken(node.$ref)
    if (Object.keys(node).length === 1) return follow(target, hops + 1)
    const { $ref: _ref, ...beside } = node
    return { ...follow(target, hops + 1), ...beside }
  }

  return { root, version, url, resolve, follow: (node) => follow(node) }
}

/** What the API calls itself, and the first paragraph of what it says of itself. */
export function aboutOf({ root }: OpenApiDocument): { readonly title: string; readonly summary: string } {
  const { title, description } = objectOf(root.info)
  const [summary = ""] = textOf(description)
    .trim()
    .split(/\n\s*\n/, 1)
  return { title: textOf(title).trim().slice(0, 200), summary: summary.slice(0, 600) }
}

/** Whether it refers to a section that it does not have, as a file does that ends early. */
export const lacksComponents = ({ root }: OpenApiDocument): boolean =>
  !isObject(root.components ?? root.definitions) &&
  /"#\/(components|definitions)\//.test(JSON.stringify(root.paths ?? {}))
