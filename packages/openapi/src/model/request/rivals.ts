import type { Operation } from "../Operation.ts"
import { escapeLiteral, inPlainForm, parseTemplate, VARIABLE } from "./template.ts"

export type Route = Pick<Operation, "method" | "path"> & Partial<Pick<Operation, "parameters">>

const segmentsOf = ({ path, parameters }: Route): Array<string> =>
  parseTemplate(path, parameters).path.split("/")

/** The routes that spell out a segment where this one has a variable, and which a server therefore tries first. */
export function rivalsOf(route: Route, routes: ReadonlyArray<Route>): Array<ReadonlyArray<string>> {
  const { method, path } = route
  const own = segmentsOf(route)
  const isVariable = (segment = "") => segment.includes("{")
  const narrows = (segment: string, at: number) =>
    isVariable(own[at]) && !isVariable(segment) && segment !== ""
  const fits = (segment: string, at: number) =>
    segment === own[at] || narrows(segment, at) || (isVariable(own[at]) && /^\{[^{}]+\}$/.test(segment))
  const stem = path.slice(0, path.search(/[{:]/))
  return routes
    .filter((other) => other.method === method && other.path.startsWith(stem))
    .map(segmentsOf)
    .filter((other) => other.length === own.length && other.every(fits) && other.some(narrows))
}

/** The variables that hold slashes, each with the segments that it spans. */
export const spansOf = ({ path, parameters = [] }: Route): ReadonlyMap<string, string> =>
  new Map([
    ...parameters
      .filter((one) => one.in === "path" && one.keepsSlashes)
      .map(({ name }) => [name, "**"] as const),
    ...inPlainForm(path, parameters).spans,
  ])

/** In any case and with any final slash, as many servers route. */
export function matcherOf(glob: string): RegExp {
  const source = escapeLiteral(glob.replace(/\/$/, ""))
    .replace(/[$()+.?[\]{}]/g, "\\$&")
    .replace(/\*+/g, (stars) => (stars === "*" ? "[^/]+" : ".+"))
  return new RegExp(`^${source}/?$`, "i")
}

function globOf(route: Route): string {
  const spans = spansOf(route)
  return parseTemplate(route.path, route.parameters).path.replace(
    VARIABLE,
    (_, name: string) => spans.get(name) ?? "*",
  )
}

/**
 * The routes that a value with reserved characters must not lead to. That is all of them but a vaguer
 * catch-all, which a server must try later, or this route could never be reached.
 */
export function farRivalsOf(
  route: Route,
  routes: ReadonlyArray<Route>,
): Array<{ path: string; matcher: RegExp }> {
  const spelledOut = (glob: string) => glob.replace(/[*/]/g, "").length
  const withoutQuery = ({ path }: Route) => path.replace(/[?#].*/, "")
  const own = spelledOut(globOf(route))
  return routes
    .filter((other) => other.method === route.method && withoutQuery(other) !== withoutQuery(route))
    .flatMap((other) => {
      const glob = globOf(other)
      return glob.includes("**") && spelledOut(glob) < own
        ? []
        : { path: other.path, matcher: matcherOf(glob) }
    })
}
