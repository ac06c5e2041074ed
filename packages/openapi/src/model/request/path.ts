import type { Json } from "@countersign/core"
import type { Operation, Parameter } from "../Operation.ts"
import { escapeAll, expand } from "./styles.ts"
import { escapeLiteral, parseTemplate, VARIABLE } from "./template.ts"
import { Unsendable } from "./Unsendable.ts"

type Route = Pick<Operation, "method" | "path">

/** Also between escaped slashes, which some proxies undo before they route. */
const DOT_SEGMENT = /(^|%2F|%5C)\.\.?($|%2F|%5C|%3B)/

const segmentsOf = (path: string): Array<string> => parseTemplate(path).path.split("/")

/** The routes that spell out a segment where this one has a variable, and which a server therefore tries first. */
function rivalsOf({ method, path }: Route, routes: ReadonlyArray<Route>): Array<ReadonlyArray<string>> {
  const own = segmentsOf(path)
  const isVariable = (segment = "") => segment.includes("{")
  const narrows = (segment: string, at: number) =>
    isVariable(own[at]) && !isVariable(segment) && segment !== ""
  const fits = (segment: string, at: number) =>
    segment === own[at] || narrows(segment, at) || (isVariable(own[at]) && /^\{[^{}]+\}$/.test(segment))
  const stem = path.slice(0, path.indexOf("{"))
  return routes
    .filter((route) => route.method === method && route.path.startsWith(stem))
    .map((route) => segmentsOf(route.path))
    .filter((other) => other.length === own.length && other.every(fits) && other.some(narrows))
}

/** Fills the variables of an operation's path, and of any query that its key holds. */
export function pathFiller(
  operation: Operation,
  routes: ReadonlyArray<Route>,
): (valueOf: (parameter: Parameter) => Json | undefined) => { path: string; query: string } {
  const template = parseTemplate(operation.path, operation.parameters)
  const parameters = new Map(
    operation.parameters.filter((one) => one.in === "path").map((one) => [one.name, one]),
  )
  const rivals = parameters.size > 0 ? rivalsOf(operation, routes) : []
  // Literals are at the even positions, and the names of variables at the odd ones.
  const piecesOf = (text: string) =>
    text
      .split(VARIABLE)
      .map((piece, at) => (at % 2 === 0 ? escapeLiteral(piece) : (parameters.get(piece) ?? "")))
  const [pathPieces, queryPieces] = [piecesOf(template.path), piecesOf(template.query)]

  return (valueOf) => {
    const write = (piece: string | Parameter): string => {
      if (typeof piece === "string") return piece
      const text = expand(piece.name, valueOf(piece) ?? null, piece, escapeAll)
      if (text === "" || DOT_SEGMENT.test(text))
        throw new Unsendable(
          `path.${piece.name}`,
          'must not be empty, "." or "..", nor hold those between slashes',
        )
      return text
    }
    const path = pathPieces.map(write).join("")
    const segments = rivals.length > 0 ? path.split("/") : []
    const rival = rivals.find((other) =>
      other.every((segment, at) => segment.includes("{") || segment === segments[at]),
    )
    if (rival)
      throw new Unsendable("path", `would reach another operation, ${operation.method} ${rival.join("/")}`)
    return { path, query: queryPieces.map(write).join("") }
  }
}
