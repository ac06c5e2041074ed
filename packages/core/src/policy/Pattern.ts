import { InvalidSettings } from "../errors.ts"
import { didYouMean } from "../suggestions.ts"
import type { Endpoint, Tool } from "../Tool.ts"

/** A name, an operation id, a tag, `/a/path` or `METHOD /a/path`, in which `*` stands for anything. */
export type Pattern =
  | string
  | { readonly match: string; /** Where it was written, for an error. */ readonly at: string }

/** What a pattern is held against. */
export interface Matchable extends Pick<Tool, "name" | "aliases"> {
  readonly endpoint?: Pick<Endpoint, "api" | "method" | "path" | "tags"> | undefined
}

export const textOfPattern = (pattern: Pattern): string =>
  typeof pattern === "string" ? pattern : pattern.match

const compile = (glob: string, suffix = "") =>
  new RegExp(`^${glob.replace(/[\\^$.+?()[\]{}|]/g, "\\$&").replace(/\*+/g, ".*")}${suffix}$`, "i")

/** With `withSubpaths`, a path also stands for every path below it. */
export function matcherFor(pattern: Pattern, withSubpaths = false): (tool: Matchable) => boolean {
  const [, kind = "", text = ""] =
    /^(?:(tag|name|path):|(?=.))\s*(.*)$/s.exec(textOfPattern(pattern).trim()) ?? []
  const route = kind === "" || kind === "path" ? /^(?:([A-Za-z]+|\*) +)?([/].*|\*.*\/.*)$/.exec(text) : null
  if (route) {
    const [, verb = "*", glob = ""] = route
    const method = compile(verb)
    const path = withSubpaths ? compile(glob.replace(/\/$/, ""), "([/#?].*)?") : compile(glob)
    return ({ endpoint }) =>
      endpoint !== undefined && method.test(endpoint.method) && path.test(endpoint.path)
  }
  const word = compile(text)
  const fits = (candidate: string) => word.test(candidate)
  return ({ name, aliases = [], endpoint }) =>
    (kind !== "name" && (endpoint?.tags.some(fits) ?? false)) ||
    (kind !== "tag" && (fits(name) || aliases.some(fits)))
}

/** A pattern that matches nothing is a slip that would leave a tool open, so it is an error. */
export function matching<A extends Matchable>(
  all: ReadonlyArray<A>,
  patterns: ReadonlyArray<Pattern>,
  setting: string,
  withSubpaths = false,
): Set<A> {
  return new Set(
    patterns.flatMap((pattern) => {
      const found = all.filter(matcherFor(pattern, withSubpaths))
      if (found.length > 0) return found
      const { match, at } = typeof pattern === "string" ? { match: pattern, at: setting } : pattern
      const known = all.flatMap(({ name, endpoint }) =>
        match.includes("/") ? (endpoint?.path ?? []) : [name, ...(endpoint?.tags ?? [])],
      )
      throw new InvalidSettings({
        message: `${at}: "${match}" matches no tool, tag or path.${didYouMean(match, [...new Set(known)])}`,
      })
    }),
  )
}
