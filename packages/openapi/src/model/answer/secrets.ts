// What a document says of the secrets in an operation's answer, and of its cursor.
import {
  type Declared,
  type Hints,
  isList,
  isObject,
  type Json,
  type JsonObject,
  keptWith,
  lazily,
  memberOf,
} from "@countersign/core"
import type { OpenApiDocument } from "../Document.ts"
import { objectOf } from "../loose.ts"
import type { Operation } from "../Operation.ts"
import { mayPage } from "../paging/controls.ts"
import { answerOf } from "../responses.ts"
import { partsOf } from "../schema/inPlace.ts"

const MARKS = ["writeOnly", "x-ms-secret", "x-secret", "x-sensitive"]

const isMarked = (schema: JsonObject): boolean =>
  schema.format === "password" ||
  MARKS.some((mark) => schema[mark] === true) ||
  memberOf(schema["x-vault-displayAttrs"], "sensitive") === true

function marksAnything(document: OpenApiDocument, root: Json | undefined): boolean {
  const schemas = new Set(partsOf(document, root))
  for (const schema of schemas) {
    if (isMarked(schema)) return true
    for (const inner of [
      schema.items,
      schema.additionalProperties,
      ...Object.values(objectOf(schema.properties)),
    ])
      for (const part of partsOf(document, inner)) schemas.add(part)
  }
  return false
}

/** A schema is read only as deep as answers go, and once. Any alternative that marks a place makes it secret. */
const declaredBy = keptWith((document: OpenApiDocument) => {
  const ofSchema = keptWith((schema: JsonObject) => ofAll([schema]))

  function ofAny(schemas: ReadonlyArray<Json | undefined>): Declared | undefined {
    const [first, ...others] = new Set(schemas.filter(isObject))
    return first && (others.length === 0 ? ofSchema(first) : ofAll([first, ...others]))
  }

  function ofAll(schemas: ReadonlyArray<JsonObject>): Declared {
    const parts = schemas.flatMap((schema) => partsOf(document, schema))
    const items = lazily(() => ofAny(parts.map((part) => part.items)))
    const others = lazily(() => ofAny(parts.map((part) => part.additionalProperties)))
    const fields = new Map(
      parts
        .flatMap(({ properties }) => Object.keys(objectOf(properties)))
        .map((name) => [name, lazily(() => ofAny(parts.map((part) => memberOf(part.properties, name))))]),
    )
    return {
      isSecret: parts.some(isMarked),
      within: (step) => (typeof step === "number" ? items : (fields.get(step) ?? others))(),
    }
  }

  return ofAny
})

const holdsList = (value: Json): boolean => isObject(value) && Object.values(value).some(isList)

/** `isLines` says that the value is a list of answers, which came one to a line. */
export function hintsFor(
  document: OpenApiDocument,
  operation: Operation,
): (value: Json, isLines: boolean) => Hints {
  const { schema } = answerOf(document, operation)
  const declared = marksAnything(document, schema) ? declaredBy(document)([schema]) : undefined
  const eachLine: Declared = { isSecret: false, within: (line) => declared?.within(line) ?? declared }
  const pages = lazily(
    () =>
      mayPage(document, operation) ||
      operation.parameters.some(({ name, required }) => name === "token" && !required),
  )
  return (value, isLines) => ({
    declared: isLines ? eachLine : declared,
    isPublic: (location) =>
      /public[-_]?keys?$/i.test(operation.path) ||
      location.join(".") === operation.pagination?.cursor ||
      (location.every((step) => typeof step === "string") && holdsList(value) && pages()),
  })
}
