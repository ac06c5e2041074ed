import { PATH_VARIABLE } from "@countersign/core"
import type { Parameter } from "../Operation.ts"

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
  [...new Set(text.match(PATH_VARIABLE))].map((found) => found.slice(1, -1))

type Declared = ReadonlyArray<Pick<Parameter, "in" | "name">>

/** RFC 6570's `{+name}`, gRPC's `{name=shelves/*}` and Express's `/:name`. */
const DIALECT = /\{\+([^{}]+)\}|\{([\w.]+)=([^{}]+)\}|(?<=\/):(\w+)/g

/** The key with each variable as `{name}`, and the segments that a variable spans, where `**` is any. */
export function inPlainForm(
  key: string,
  parameters: Declared,
): { plain: string; spans: Map<string, string> } {
  const isDeclared = (name: string) => parameters.some((one) => one.in === "path" && one.name === name)
  const spans = new Map<string, string>()
  const plain = key.replace(
    DIALECT,
    (found, reserved?: string, bound?: string, glob?: string, bare?: string) => {
      if (bare) return isDeclared(bare) ? `{${bare}}` : found
      if (isDeclared(found.slice(1, -1))) return found
      const name = reserved ?? bound ?? ""
      if (glob !== "*") spans.set(name, glob ?? "**")
      return `{${name}}`
    },
  )
  return { plain, spans }
}

export function parseTemplate(written: string, parameters: Declared = []): Template {
  const key = /[+=:]/.test(written) ? inPlainForm(written, parameters).plain : written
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

/** What a path spells out after its last variable, such as `/comments` or `:cancel`. Empty if it has no variable. */
export function belowItemOf({ path, parameters }: { path: string; parameters: Declared }): string {
  const plain = parseTemplate(path, parameters).path
  return plain.includes("}") ? plain.slice(plain.lastIndexOf("}") + 1).replace(/^[^/:]*/, "") : ""
}
