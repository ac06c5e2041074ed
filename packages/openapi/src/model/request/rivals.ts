import { unescape } from "node:querystring"
import { keptWith, PATH_VARIABLE } from "@countersign/core"
import type { Operation } from "../Operation.ts"
import { escapeLiteral, inPlainForm, parseTemplate } from "./template.ts"

export type Route = Pick<Operation, "method" | "path"> & Partial<Pick<Operation, "parameters">>

const segmentsOf = ({ path, parameters }: Route): Array<string> =>
  parseTemplate(path, parameters).path.split("/")

const isWholeVariable = (segment: string): boolean => /^\{[^{}]+\}$/.test(segment)

/** The routes that spell out a segment where this one has a variable, and which a server therefore tries first. */
export function rivalsOf(route: Route, routes: ReadonlyArray<Route>): Array<ReadonlyArray<string>> {
  const { method, path } = route
  const own = segmentsOf(route)
  const isVariable = (segment = "") => segment.includes("{")
  const narrows = (segment: string, at: number) =>
    isVariable(own[at]) && !isVariable(segment) && segment !== ""
  const fits = (segment: string, at: number) =>
    segment === own[at] || narrows(segment, at) || (isVariable(own[at]) && isWholeVariable(segment))
  const stem = path.slice(0, path.search(/[{:]/))
  return routes
    .filter((other) => other.method === method && other.path.startsWith(stem))
    .map(segmentsOf)
    .filter((other) => other.length === own.length && other.every(fits) && other.some(narrows))
}

/** The variables that hold slashes, each with the segments that it spans. */
export const spansOf = ({ path, parameters = [] }: Route): ReadonlyMap<string, string> =>
  new Map([
    ...parameters.flatMap(({ name, spans }) => (spans ? [[name, spans] as const] : [])),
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
    PATH_VARIABLE,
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

/** A path as a server sees it that undoes escapes, merges slashes and ignores case before it routes. */
const decodedSegments = (path: string): Array<string> =>
  unescape(path)
    .toLowerCase()
    .split(/[/\\]+/)
    .filter(Boolean)

/** Whether a segment of a template, such as `{id}:wipe`, can be this text. */
function segmentFits(template: string, text: string): boolean {
  const [first = "", ...literals] = template.split(/\{[^{}]+\}/)
  const last = literals.pop()
  if (last === undefined) return template === text
  let at = first.length
  for (const literal of literals) {
    const found = text.indexOf(literal, at + 1)
    if (found < 0) return false
    at = found + literal.length
  }
  return text.startsWith(first) && text.endsWith(last) && text.length - last.length > at
}

const templateSegments = keptWith((route: Route) => decodedSegments(segmentsOf(route).join("/")))

/** Whether the route fits these segments, if each of its variables from `spanFrom` on may take several. */
function routeFits(route: Route, segments: ReadonlyArray<string>, spanFrom: number): boolean {
  let positions = [0]
  for (const [index, template] of templateSegments(route).entries()) {
    const [earliest] = positions
    if (earliest === undefined) return false
    const starts =
      index >= spanFrom && template.startsWith("{") ? [...segments.keys()].slice(earliest) : positions
    positions = starts
      .filter((at) => at < segments.length && segmentFits(template, segments[at] ?? ""))
      .map((at) => at + 1)
  }
  return positions.includes(segments.length)
}

/** Whether some server could answer this path with the route. */
export const mayServe = (route: Route, path: string): boolean =>
  routeFits(route, decodedSegments(path), Infinity) ||
  routeFits(
    route,
    path
      .split("/")
      .filter(Boolean)
      .map((segment) => unescape(segment).toLowerCase()),
    spansOf(route).size > 0 ? 0 : Infinity,
  )

/** The routes of the same method that begin as this one does, which are the only ones that its values can lead to. */
export function neighboursOf(route: Route, routes: ReadonlyArray<Route>): Array<Route> {
  const own = templateSegments(route)
  const stem = own.slice(
    0,
    own.findIndex((segment) => segment.includes("{")),
  )
  const beginsAlike = (other: Route) =>
    stem.every((segment, at) => segmentFits(templateSegments(other)[at] ?? "", segment))
  return routes.filter((other) => other.method === route.method && beginsAlike(other))
}

/**
 * The other route that a path with escapes leads to on a server that undoes them before it routes, as Vault does.
 * There `a/b/tune` for `/mounts/{path}` reaches `/mounts/{path}/tune`, so a variable of a more exact route may span too.
 */
export function decodedRivalOf(
  route: Route,
  neighbours: ReadonlyArray<Route>,
  path: string,
): Route | undefined {
  const segments = decodedSegments(path)
  const firstSlash = path
    .split("/")
    .filter(Boolean)
    .findIndex((segment) => /%2F|%5C/i.test(segment))
  const shapeOf = (one: Route) => templateSegments(one).join("/").replace(PATH_VARIABLE, "*")
  const exactness = (one: Route) =>
    templateSegments(one).filter((segment) => !isWholeVariable(segment)).length
  const endsInSlash = (one: Route) => segmentsOf(one).at(-1) === ""
  const endsInEscapedSlash = !endsInSlash(route) && /%2F$/i.test(path)

  function isReached(other: Route): boolean {
    const isMoreExact = exactness(other) > exactness(route)
    if (!routeFits(other, segments, isMoreExact && firstSlash >= 0 ? firstSlash : Infinity)) return false
    if (shapeOf(other) === shapeOf(route)) return endsInEscapedSlash && endsInSlash(other)
    // Where this route fits too, a server prefers it to a vaguer one.
    return isMoreExact || !routeFits(route, segments, Infinity)
  }
  return neighbours.find(isReached)
}
