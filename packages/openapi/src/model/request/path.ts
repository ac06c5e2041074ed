import { type Json, lazily, PATH_VARIABLE } from "@countersign/core"
import type { Operation, Parameter } from "../Operation.ts"
import {
  decodedRivalOf,
  farRivalsOf,
  matcherOf,
  mayServe,
  neighboursOf,
  rivalsOf,
  type Route,
  spansOf,
} from "./rivals.ts"
import { type Escape, escapeAll, expand } from "./styles.ts"
import { escapeLiteral, parseTemplate } from "./template.ts"
import { Unsendable } from "./Unsendable.ts"

/** Also between escaped slashes, which some proxies undo before they route. */
const DOT_SEGMENT = /(^|%2F|%5C)\.\.?($|%2F|%5C|%3B)/

/** Bounds the work of matching a path against every route. */
const MAX_RESERVED_PATH = 2048

/** The reserved characters that neither end a segment nor mean something else to a server, as `;` and `+` do. */
const escapeInSegment: Escape = (text) => escapeAll(text).replace(/%(24|2C|3A|3D|40)/g, decodeURIComponent)

function withSlashes(name: string, text: string, glob: string): string {
  const spanning = text.replaceAll("%2F", "/")
  if (/^\/|\/\/|\/$|%3F|%23|%5C/.test(spanning))
    throw new Unsendable(
      `path.${name}`,
      "must hold no ?, # or backslash, and no slash that is first, last or doubled",
    )
  if (spanning.length > MAX_RESERVED_PATH || !matcherOf(glob).test(spanning))
    throw new Unsendable(
      `path.${name}`,
      `must have the form ${glob}, in at most ${MAX_RESERVED_PATH} characters`,
    )
  return spanning
}

/** Fills the variables of an operation's path, and of any query that its key holds. */
export function pathFiller(
  operation: Operation,
  routes: ReadonlyArray<Route>,
): (
  valueOf: (parameter: Parameter) => Json | undefined,
  mayBeEmpty?: boolean,
) => { path: string; query: string } {
  const template = parseTemplate(operation.path, operation.parameters)
  const parameters = new Map(
    operation.parameters.filter((one) => one.in === "path").map((one) => [one.name, one]),
  )
  const rivals = parameters.size > 0 ? rivalsOf(operation, routes) : []
  const spans = spansOf(operation)
  const keepsReserved = ({ name, allowReserved }: Parameter) => allowReserved || spans.has(name)
  const anyKeepsReserved = [...parameters.values()].some(keepsReserved)
  const neighbours = lazily(() => neighboursOf(operation, routes))
  const farRivals = lazily(() => farRivalsOf(operation, routes))

  function rivalAt(path: string): string | undefined {
    const segments = rivals.length > 0 ? path.split("/") : []
    const near = rivals.find(
      (other) =>
        other.length === segments.length &&
        other.every((segment, at) => segment.includes("{") || segment === segments[at]),
    )
    if (near) return near.join("/")
    if (path.length > MAX_RESERVED_PATH && (anyKeepsReserved || /%2F|%5C/.test(path)))
      throw new Unsendable("path", `must be at most ${MAX_RESERVED_PATH} characters long`)
    const far = anyKeepsReserved ? farRivals().find(({ matcher }) => matcher.test(path)) : undefined
    return (far ?? (path.includes("%") ? decodedRivalOf(operation, neighbours(), path) : undefined))?.path
  }

  // In OData's `Ships('{name}')` an apostrophe would end the key, escaped or not, unless it is doubled.
  const isQuoted = ({ name }: Parameter) => operation.path.includes(`'{${name}}'`)

  // A read of `/{path}/` lists a folder, as in Vault. Its name may end in a slash, and that of the root is empty.
  const isFolder = ({ name }: Parameter) =>
    operation.effect === "read" && template.path.endsWith(`/{${name}}/`)

  // Literals are at the even positions, and the names of variables at the odd ones.
  const piecesOf = (text: string) =>
    text
      .split(PATH_VARIABLE)
      .map((piece, at) => (at % 2 === 0 ? escapeLiteral(piece) : (parameters.get(piece) ?? "")))
  const [pathPieces, queryPieces] = [piecesOf(template.path), piecesOf(template.query)]

  return (valueOf, mayBeEmpty = false) => {
    let [isRoot, hasGap] = [false, false]
    const write = (piece: string | Parameter): string => {
      if (typeof piece === "string") return piece
      let value = valueOf(piece) ?? null
      if (typeof value === "string" && isFolder(piece)) value = value.replace(/\/$/, "")
      if (value === "" && isFolder(piece)) return ((isRoot = true), "")
      if (value === "" && mayBeEmpty) return ((hasGap = true), "")
      const text = expand(
        piece.name,
        typeof value === "string" && isQuoted(piece) ? value.replaceAll("'", "''") : value,
        piece,
        keepsReserved(piece) ? escapeInSegment : escapeAll,
      )
      if (text === "" || DOT_SEGMENT.test(text))
        throw new Unsendable(
          `path.${piece.name}`,
          `must not be empty, "." or "..", nor hold those between slashes${value === "" ? ". If the API really takes an empty one, unchecked: true sends it once the user agrees" : ""}`,
        )
      const glob = spans.get(piece.name)
      return glob ? withSlashes(piece.name, text, glob) : text
    }
    const fill = (pieces: typeof pathPieces) =>
      pieces.reduce<string>((text, piece) => text + write(piece), "")
    const written = fill(pathPieces)
    const path = isRoot ? written.slice(0, -1) : written
    // A path that starts with two slashes names a host.
    if (hasGap && /^\/\/|\/\.\.?(\/|$)/.test(path))
      throw new Unsendable("path", 'must not begin with an empty segment, nor leave a "." or ".."')
    const servedBy = () =>
      routes.find((other) => other.method === operation.method && mayServe(other, path))?.path
    const rival = isRoot ? servedBy() : ((hasGap ? servedBy() : undefined) ?? rivalAt(path))
    if (rival) throw new Unsendable("path", `would reach another operation, ${operation.method} ${rival}`)
    return { path, query: fill(queryPieces) }
  }
}
