import {
  correctionsBy,
  type Curatable,
  InvalidSettings,
  type Json,
  type JsonObject,
  memberOf,
  placeOfRule,
  rulesFor,
  type ToolRule,
} from "@countersign/core"
import type { OpenApiDocument } from "./Document.ts"
import { aliasesOf } from "./names.ts"
import type { DryRun, Operation, Pagination, UndoRule } from "./Operation.ts"
import { fieldsOf, partsOf } from "./schema/inPlace.ts"

/** A rule, with the keys that rewrite an operation's request. */
export interface RequestRule extends ToolRule {
  /** Arguments that the operator sets, by dotted path such as `path.owner`. */
  readonly fixed?: JsonObject | undefined
  /** Arguments that the model may not set. */
  readonly hidden?: ReadonlyArray<string> | undefined
  readonly dryRun?: DryRun | undefined
  readonly pagination?: Pagination | undefined
  readonly undo?: UndoRule | undefined
}

/** An operation as a pattern sees it. */
export interface CuratableOperation extends Curatable {
  readonly endpoint: Operation
}

export const curatableOf = (operation: Operation): CuratableOperation => ({
  name: operation.name,
  effect: operation.effect,
  endpoint: operation,
  // Few patterns come as far as needing them.
  get aliases() {
    return aliasesOf(operation)
  },
})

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

function applyRule(document: OpenApiDocument, operation: Operation, rule: RequestRule): Operation {
  const { dryRun, pagination } = rule
  const takes = (argument: string) => takesArgument(document, operation, argument)
  return {
    ...operation,
    ...correctionsBy([rule]),
    fixed: {
      ...operation.fixed,
      ...Object.fromEntries(Object.entries(rule.fixed ?? {}).filter(([argument]) => takes(argument))),
    },
    // An API may heed a field that its document leaves out.
    hidden: [
      ...(operation.hidden ?? []),
      ...(rule.hidden ?? []).filter((one) => takes(one) || (operation.body && one.startsWith("body."))),
    ],
    dryRun: dryRun && takesParameter(operation, dryRun.parameter) ? dryRun : operation.dryRun,
    pagination:
      pagination && takesParameter(operation, pagination.parameter) ? pagination : operation.pagination,
    undo: rule.undo ?? operation.undo,
  }
}

export const isCalled = (operation: Operation, name: string): boolean =>
  operation.name === name || aliasesOf(operation).includes(name)

/** Where an argument of an undo comes from, such as `$answer.id`. */
export const UNDO_SOURCE = /^\$(answer|args|before)(\..+)?$/

function problemWithUndo(
  document: OpenApiDocument,
  all: ReadonlyArray<CuratableOperation>,
  { tool, arguments: given = {} }: UndoRule,
): string | undefined {
  const operation = all.find(({ endpoint }) => isCalled(endpoint, tool))?.endpoint
  if (!operation) return `no operation is called ${tool}`
  const unknown = Object.keys(given).filter(
    (argument) => !(argument === "body" ? operation.body : takesArgument(document, operation, argument)),
  )
  if (unknown.length > 0) return `${tool} does not take ${unknown.join(", ")}. Name arguments as in path.id`
  const unclear = Object.values(given).find(
    (value): value is string =>
      typeof value === "string" && /^\$[a-z.]/i.test(value) && !UNDO_SOURCE.test(value),
  )
  return unclear && `${unclear} must begin with $answer, $args or $before, as in $answer.id`
}

/** A rule may cover operations that lack its argument, but one of them must have it. Throws `InvalidSettings`. */
export function checkRequestRules(
  document: OpenApiDocument,
  all: ReadonlyArray<CuratableOperation>,
  rules: ReadonlyArray<RequestRule>,
): void {
  for (const [index, rule] of rules.entries()) {
    const problem = rule.undo && problemWithUndo(document, all, rule.undo)
    if (problem) throw new InvalidSettings({ message: `${placeOfRule(rule, index)}: undo: ${problem}.` })
    const isTaken = (takes: (operation: Operation) => boolean) =>
      all.some((curatable) => rulesFor(curatable, [rule]).length > 0 && takes(curatable.endpoint))
    const unknown = [
      ...[...Object.keys(rule.fixed ?? {}), ...(rule.hidden ?? [])].filter(
        (argument) => !isTaken((one) => takesArgument(document, one, argument)),
      ),
      ...[rule.dryRun, rule.pagination].flatMap((use) =>
        use && !isTaken((one) => takesParameter(one, use.parameter)) ? [use.parameter] : [],
      ),
    ]
    if (unknown.length > 0)
      throw new InvalidSettings({
        message: `${placeOfRule(rule, index)}: no tool that it matches takes ${unknown.join(", ")}.`,
      })
  }
}

export const applyRules = (
  document: OpenApiDocument,
  curatable: CuratableOperation,
  rules: ReadonlyArray<RequestRule>,
): Operation =>
  rulesFor(curatable, rules).reduce(
    (operation, rule) => applyRule(document, operation, rule),
    curatable.endpoint,
  )
