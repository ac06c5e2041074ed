import { type Endpoint, entriesOf, type Json, type JsonObject, memberOf, plainJson } from "@countersign/core"
import { listOf, objectOf, textOf, textsOf } from "../model/loose.ts"
import { dryRunParameterOf, type Operation } from "../model/Operation.ts"
import { inPlainForm } from "../model/request/template.ts"
import { answerOf } from "../model/responses.ts"
import { convertersOf } from "../model/schema/Converter.ts"
import { fieldsOf, partsOf } from "../model/schema/inPlace.ts"
import { inputOf, withheldArguments } from "../model/schema/input.ts"
import { boundedSchema } from "../model/schema/standalone.ts"
import type { Api } from "./Api.ts"

const MAX_FIELDS = 200
const SETTABLE_DEPTH = 2

/** The schema as the model is shown it, still in the document's dialect. */
export const shownInput = ({ document, headerArguments }: Api, operation: Operation): JsonObject =>
  inputOf(document, operation, { headerArguments, withheld: withheldArguments(operation) })

/** The fields of an object, or of the items of a list. */
function membersOf({ document }: Api, schema: Json | undefined): JsonObject {
  const items = partsOf(document, schema).flatMap((part) => part.items ?? [])
  return Object.assign({}, ...items.map((item) => fieldsOf(document, item)), fieldsOf(document, schema))
}

function schemaOf(api: Api, operation: Operation, part: string, budget: number): JsonObject | undefined {
  const [side, ...steps] = part.replaceAll("[]", "").split(".")
  if (side !== "input" && side !== "answer") return undefined
  let schema = side === "input" ? shownInput(api, operation) : answerOf(api.document, operation).schema
  while (steps.length > 0 && schema !== undefined) {
    const members = membersOf(api, schema)
    // A field's own name may hold dots.
    const length = steps.findIndex((_, at) => Object.hasOwn(members, steps.slice(0, at + 1).join("."))) + 1
    schema = length > 0 ? members[steps.splice(0, length).join(".")] : undefined
  }
  if (schema === undefined) return undefined
  const converter = convertersOf(api.document)[side]
  const names = () => ({
    type: "object",
    properties: Object.fromEntries(Object.keys(membersOf(api, schema)).map((name) => [name, {}])),
  })
  return boundedSchema(converter, converter.convert(schema), budget, names)
}

/** The names and enum values of a record's fields, the outer ones first. */
function settableIn(api: Api, schema: Json | undefined): string {
  const words = new Set<string>()
  let level = [schema]
  for (let depth = 0; depth < SETTABLE_DEPTH && words.size < MAX_FIELDS; depth++) {
    const fields = level
      .flatMap((one) => entriesOf(membersOf(api, one)))
      .filter(([, field]) => !memberOf(field, "readOnly"))
      .slice(0, MAX_FIELDS)
    for (const [name, field] of fields)
      for (const word of [name, ...textsOf(memberOf(field, "enum")).slice(0, 10)]) words.add(word)
    level = fields.map(([, field]) => field)
  }
  return [...words].join(" ")
}

function vocabularyOf(api: Api, operation: Operation): ReturnType<Endpoint["vocabulary"]> {
  const { document } = api
  const wordsOf = (name: string, schema: Json | undefined) => {
    const parts = partsOf(document, schema, [])
    const values = [...parts, ...parts.flatMap(({ items }) => partsOf(document, items, []))].flatMap((part) =>
      listOf(part.enum),
    )
    const prose = textOf(parts.find((part) => part.description)?.description)
    return [name, ...values.map(textOf), prose].join(" ")
  }
  const fields = Object.entries(membersOf(api, operation.body?.media[0]?.schema)).slice(0, MAX_FIELDS)
  const answer = answerOf(document, operation)
  // A patch may be declared as any object, and then sets what it answers with.
  const record =
    fields.length === 0 && operation.method === "PATCH" ? answer.schema : operation.body?.media[0]?.schema
  return {
    settable: settableIn(api, record),
    inputs: [
      ...operation.parameters.map((one) => wordsOf(one.name, one.schema)),
      ...fields.map(([name, schema]) => wordsOf(name, schema)),
    ].join("\n"),
    outputs: [answer.description, ...Object.keys(membersOf(api, answer.schema)).slice(0, MAX_FIELDS)].join(
      " ",
    ),
  }
}

function argumentsFor(api: Api, operation: Operation, values: Readonly<Record<string, string>>): JsonObject {
  const typed = (name: string, text: string): Json => {
    const schema = operation.parameters.find((one) => one.in === "path" && one.name === name)?.schema
    const types = partsOf(api.document, schema).flatMap((part) => textsOf(part.type))
    if (types.includes("string") || types.length === 0) return text
    if (types.includes("array")) return text.split(",")
    if (types.includes("boolean") && /^(true|false)$/.test(text)) return text === "true"
    return String(Number(text)) === text && Math.abs(Number(text)) <= Number.MAX_SAFE_INTEGER
      ? Number(text)
      : text
  }
  // A URI may spell out a value that the operator has fixed.
  const given = Object.entries(values).filter(
    ([name, text]) => textOf(memberOf(plainJson(objectOf(operation.fixed)), `path.${name}`)) !== text,
  )
  return given.length > 0
    ? { path: Object.fromEntries(given.map(([name, text]) => [name, typed(name, text)])) }
    : {}
}

export function endpointOf(api: Api, operation: Operation): Endpoint {
  const { method, path, tags, deprecated, description, effect, parameters, fixed = {} } = operation
  const needsMore = parameters.some(
    (one) =>
      one.required &&
      one.in !== "path" &&
      !(`query.${one.name}` in fixed) &&
      !Object.hasOwn(api.headerArguments, one.name.toLowerCase()),
  )
  return {
    api: api.name,
    method,
    path,
    tags,
    deprecated,
    details: description,
    hasDryRun: dryRunParameterOf(operation) !== undefined,
    address:
      method === "GET" && effect === "read" && !needsMore && !/[?#]/.test(path)
        ? inPlainForm(path, parameters).plain
        : undefined,
    argumentsFor: (values) => argumentsFor(api, operation, values),
    vocabulary: () => vocabularyOf(api, operation),
    schemaOf: (part, budget) => schemaOf(api, operation, part, budget),
  }
}
