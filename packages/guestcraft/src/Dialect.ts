import { isObject, type Json, type JsonObject, ToolRefused } from "@countersign/library"
import * as Effect from "effect/Effect"
import {
  type Answer,
  type AnswerKind,
  ANSWERS,
  type Assumptions,
  checkAssumptions,
  type Operation,
  type Parameter,
  type Value,
  VALUES,
} from "./assumptions.ts"

export type Parameters = { readonly [Name in Parameter]?: Json | undefined }

/** Translates between our names and one instance's. */
export interface Dialect {
  operation(ours: Operation): string
  parameter(ours: Parameter): string
  parameters(ours: Parameters): JsonObject
  field(kind: AnswerKind, ours: string): string
  value(ours: Value): string
  /** A status that we do not know stays as it is. */
  ourValue(theirs: string): string
  /** Refuses an answer that lacks what we read, so that a wrong assumption never passes for a fact. */
  read<Kind extends AnswerKind>(kind: Kind, body: unknown): Effect.Effect<Answer<Kind>, ToolRefused>
}

type Names = Readonly<Record<string, string | undefined>> | undefined

const valueAt = (body: unknown, path: string): unknown =>
  path
    .split(".")
    .reduce((node, step) => (node === null ? null : isObject(node) ? node[step] : undefined), body)

/** Throws `InvalidSettings`. */
export function dialectOf(assumptions: Assumptions = {}): Dialect {
  checkAssumptions(assumptions)
  const translator = (names: Names) => (ours: string) => names?.[ours] ?? ours
  const [parameter, value] = [translator(assumptions.parameters), translator(assumptions.values)]
  const fields: Names = assumptions.fields
  const field: Dialect["field"] = (kind, ours) => fields?.[`${kind}.${ours}`] ?? ours

  function read<Kind extends AnswerKind>(kind: Kind, body: unknown) {
    const schema = ANSWERS[kind]
    const ours = Object.keys(schema.shape).map((name) => [name, valueAt(body, field(kind, name))])
    const { data, error } = schema.safeParse(Object.fromEntries(ours))
    if (!error) return Effect.succeed(data as Answer<Kind>)
    const wrong = error.issues.map(({ path: [name] }) => `${kind}.${String(name)}`).join(", ")
    const message = `The instance's answer does not hold what this tool assumes: ${wrong}. The operator can correct that under fields in the assumptions. Until then, use the tools of the single operations.`
    return Effect.fail(new ToolRefused({ code: "wrong_assumption", message }))
  }

  return {
    operation: translator(assumptions.operations),
    parameter,
    parameters: (ours) =>
      Object.fromEntries(Object.entries(ours).map(([name, one]) => [parameter(name), one])),
    field,
    value,
    ourValue: (theirs) => VALUES.find((ours) => value(ours) === theirs) ?? theirs,
    read,
  }
}
