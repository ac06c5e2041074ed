import type { Parameter } from "../Operation.ts"

export const VARIABLE = /\{([^{}]+)\}/g

/** A key of `paths`. Some hold a query, and some a fragment that only keeps them unique. */
export interface Template {
  readonly path: string
  readonly query: string
  /** The variables of the path, and of the query. */
  readonly variables: ReadonlyArray<string>
  /** The names that the query sets. */
  readonly fixedQuery: ReadonlyArray<string>
}

const variablesIn = (text: string): Array<string> =>
  [...new Set(text.match(VARIABLE))].map((found) => found.slice(1, -1))

export function parseTemplate(
  key: string,
  parameters: ReadonlyArray<Pick<Parameter, "in" | "name">> = [],
): Template {
  if (/^\/[^?#]*$/.test(key)) return { path: key, query: "", variables: variablesIn(key), fixedQuery: [] }
  // An RFC 6570 query expression only repeats what the parameters declare.
  const [, path = "", query = ""] = /^([^?#]*)\??([^#]*)/.exec(key.replace(/\{[?&][^{}]*\}/g, "")) ?? []
  // So does a pair whose value is a query parameter of its own name.
  const repeats = (pair: string) =>
    parameters.some(({ in: place, name }) => place === "query" && pair === `${name}={${name}}`)
  const pairs = query.split("&").filter((pair) => pair !== "" && !repeats(pair))
  const fixed = pairs.join("&")
  return {
    path: path.startsWith("/") || path === "" ? path : `/${path}`,
    query: fixed,
    variables: variablesIn(`${path}?${fixed}`),
    fixedQuery: pairs.filter((pair) => pair.includes("=")).map((pair) => pair.split("=", 1).join()),
  }
}

/** Escapes what a URL cannot hold, in text of the document's that is otherwise taken as written. */
export const escapeLiteral = (text: string): string =>
  text.replace(/[^!-~]+|["<>\\^`|]/g, (found) => encodeURIComponent(found.toWellFormed()))
