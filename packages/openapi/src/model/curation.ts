import {
  type ConfirmSetting,
  didYouMean,
  InvalidSettings,
  type Json,
  type JsonObject,
  memberOf,
  type Tool,
  type TOOL_EFFECTS,
} from "@countersign/core"
import type { OpenApiDocument } from "./Document.ts"
import { fullName } from "./names.ts"
import type { DryRun, Operation, Pagination } from "./Operation.ts"
import { fieldsOf, partsOf } from "./schema/inPlace.ts"

/** A name, an operation id, a tag, `/a/path` or `METHOD /a/path`, in which `*` stands for anything. */
export type Pattern =
  | string
  | { readonly match: string; /** Where it was written, for an error. */ readonly at: string }

/** The operator's corrections to the operations that match. */
export interface Rule {
  readonly match: Pattern | ReadonlyArray<Pattern>
  /** Where the rule was written, for an error. */
  readonly at?: string | undefined
  readonly effect?: (typeof TOOL_EFFECTS)[number] | undefined
  readonly description?: string | undefined
  /** Any one is enough. An empty list admits every caller. */
  readonly permissions?: ReadonlyArray<string> | undefined
  readonly confirm?: ConfirmSetting | undefined
  /** Arguments that the operator sets, by dotted path such as `path.owner`. */
  readonly fixed?: JsonObject | undefined
  /** Arguments that the model may not set. */
  readonly hidden?: ReadonlyArray<string> | undefined
  /** JSONPath expressions for what the model may not see of an answer. */
  readonly redact?: ReadonlyArray<string> | undefined
  readonly dryRun?: DryRun | undefined
  readonly pagination?: Pagination | undefined
}

export interface Curation {
  /** Here a path also stands for every path below it. */
  readonly include?: ReadonlyArray<Pattern> | undefined
  readonly exclude?: ReadonlyArray<Pattern> | undefined
  readonly readOnly?: boolean | undefined
  /** Applied in order. */
  readonly rules?: ReadonlyArray<Rule> | undefined
}

/** What a pattern is held against. */
export type Matchable = Pick<Operation, "name" | "id" | "method" | "path" | "tags">

function matcher(pattern: string, withSubpaths: boolean): (operation: Matchable) => boolean {
  const [, kind = "", text = ""] = /^(?:(tag|name|path):|(?=.))\s*(.*)$/s.exec(pattern.trim()) ?? []
  const compile = (glob: string, suffix = "") =>
    new RegExp(`^${glob.replace(/[\\^$.+?()[\]{}|]/g, "\\$&").replace(/\*+/g, ".*")}${suffix}$`, "i")
  const route = kind === "" || kind === "path" ? /^(?:([A-Za-z]+|\*) +)?([/].*|\*.*\/.*)$/.exec(text) : null
  if (route) {
    const [, verb = "*", glob = ""] = route
    const [method, path] = [
      compile(verb),
      withSubpaths ? compile(glob.replace(/\/$/, ""), "([/#?].*)?") : compile(glob),
    ]
    return (operation) => method.test(operation.method) && path.test(operation.path)
  }
  const word = compile(text)
  return (operation) =>
    (kind !== "name" && operation.tags.some((tag) => word.test(tag))) ||
    (kind !== "tag" && [operation.name, operation.id, fullName(operation)].some((name) => word.test(name)))
}

/** A pattern that matches nothing is a slip that would leave a tool open, so it is an error. */
export function matching<A extends Matchable>(
  all: ReadonlyArray<A>,
  patterns: ReadonlyArray<Pattern>,
  setting: string,
  withSubpaths = false,
): Set<A> {
  return new Set(
    patterns.flatMap((given) => {
      const { match: pattern, at } = typeof given === "string" ? { match: given, at: setting } : given
      const found = all.filter(matcher(pattern, withSubpaths))
      if (found.length > 0) return found
      const known = new Set(
        all.flatMap(({ name, tags, path }) => (pattern.includes("/") ? [path] : [name, ...tags])),
      )
      throw new InvalidSettings({
        message: `${at}: "${pattern}" matches no tool, tag or path.${didYouMean(pattern, [...known])}`,
      })
    }),
  )
}

const GROUPS: Readonly<Record<string, string>> = {
  path: "path",
  query: "query",
  headers: "header",
  cookies: "cookie",
}

/** An object that lists no fields, or says that it takes others, has any. */
function hasField(
  document: OpenApiDocument,
  schema: Json,
  [name, ...deeper]: ReadonlyArray<string>,
): boolean {
  if (name === undefined) return true
  const fields = fieldsOf(document, schema)
  const field = memberOf(fields, name)
  if (field !== undefined) return hasField(document, field, deeper)
  return (
    Object.keys(fields).length === 0 || partsOf(document, schema).some((part) => part.additionalProperties)
  )
}

function takesArgument(
  document: OpenApiDocument,
  { parameters, body }: Operation,
  argument: string,
): boolean {
  const [group = "", ...rest] = argument.split(".")
  if (group === "body")
    return rest.length > 0 && (body?.media ?? []).some(({ schema }) => hasField(document, schema, rest))
  if (group === "content_type") return (body?.media.length ?? 0) > 1
  return parameters.some((parameter) => parameter.in === GROUPS[group] && parameter.name === rest.join("."))
}

const takesParameter = ({ parameters }: Operation, name: string): boolean =>
  parameters.some((parameter) => parameter.name === name)

function applyRule(document: OpenApiDocument, operation: Operation, rule: Rule): Operation {
  const { permissions, dryRun, pagination } = rule
  const takes = (argument: string) => takesArgument(document, operation, argument)
  return {
    ...operation,
    effect: rule.effect ?? operation.effect,
    description: rule.description ?? operation.description,
    permissions: permissions
      ? [permissions.length > 0 ? permissions.map((one) => [one]) : [[]]]
      : operation.permissions,
    confirm: rule.confirm ?? operation.confirm,
    fixed: {
      ...operation.fixed,
      ...Object.fromEntries(Object.entries(rule.fixed ?? {}).filter(([argument]) => takes(argument))),
    },
    // An API may heed a field that its document leaves out.
    hidden: [
      ...(operation.hidden ?? []),
      ...(rule.hidden ?? []).filter((one) => takes(one) || (operation.body && one.startsWith("body."))),
    ],
    redact: [...(operation.redact ?? []), ...(rule.redact ?? [])],
    dryRun: dryRun && takesParameter(operation, dryRun.parameter) ? dryRun : operation.dryRun,
    pagination:
      pagination && takesParameter(operation, pagination.parameter) ? pagination : operation.pagination,
  }
}

/** A rule may cover operations that lack its argument, but one of them must have it. */
function checkRule(
  document: OpenApiDocument,
  matched: ReadonlyArray<Operation>,
  rule: Rule,
  at: string,
): void {
  const unknown = [
    ...[...Object.keys(rule.fixed ?? {}), ...(rule.hidden ?? [])].filter(
      (argument) => !matched.some((one) => takesArgument(document, one, argument)),
    ),
    ...[rule.dryRun, rule.pagination].flatMap((use) =>
      use && !matched.some((one) => takesParameter(one, use.parameter)) ? [use.parameter] : [],
    ),
  ]
  if (unknown.length > 0)
    throw new InvalidSettings({ message: `${at}: no tool that it matches takes ${unknown.join(", ")}.` })
}

/** Whether a tool remains. `all` is every tool that the patterns may speak of. */
export function selection(
  all: ReadonlyArray<Matchable>,
  { include = [], exclude = [], readOnly }: Curation,
): (tool: Matchable & Pick<Operation, "effect">) => boolean {
  const [included, excluded] = [
    matching(all, include, "include", true),
    matching(all, exclude, "exclude", true),
  ]
  return (tool) =>
    (include.length === 0 || included.has(tool)) &&
    !excluded.has(tool) &&
    (!readOnly || tool.effect === "read")
}

export const applyRules = (
  document: OpenApiDocument,
  all: ReadonlyArray<Operation>,
  rules: ReadonlyArray<Rule>,
): ReadonlyArray<Operation> =>
  rules.reduce((operations, rule, index) => {
    const at = rule.at ?? `rule ${index + 1}`
    const matched = matching(operations, [rule.match].flat(), at)
    checkRule(document, [...matched], rule, at)
    return operations.map((operation) =>
      matched.has(operation) ? applyRule(document, operation, rule) : operation,
    )
  }, all)

/** A tool of any kind as a pattern sees it. */
export const matchable = ({
  name,
  aliases,
  endpoint,
  effect,
}: Pick<Tool, "name" | "aliases" | "endpoint" | "effect">): Matchable & Pick<Tool, "effect"> => ({
  name,
  effect,
  id: aliases?.[0] ?? "",
  method: endpoint?.method ?? "",
  path: endpoint?.path ?? "",
  tags: endpoint?.tags ?? [],
})
