import { isObject, type Json, type JsonObject, messageOf, prefixOf } from "@countersign/core"
import { acceptParameterOf } from "./accept.ts"
import { bodyOf } from "./bodies.ts"
import type { OpenApiDocument } from "./Document.ts"
import { DocumentError } from "./DocumentError.ts"
import { fileSchemaFor } from "./schema/files.ts"
import { effectOf } from "./effect.ts"
import { flagOf, listOf, objectOf, textOf, textsOf } from "./loose.ts"
import { DEFAULT_NAME_LIMIT, type Named, uniqueNames } from "./names.ts"
import type { DryRun, Operation, Pagination, Skipped } from "./Operation.ts"
import { declaredParameters, HEADER_NAME, parameterKey, parametersOf } from "./parameters.ts"
import { holdsFile } from "./schema/files.ts"
import { withRecordBodies } from "./schema/records.ts"
import { credentialParameters, permissionsOf } from "./security.ts"
import { requestBodyOfSwagger } from "./swagger2.ts"

const METHODS = new Set(["get", "put", "post", "delete", "options", "head", "patch", "trace", "query"])

export interface ReadingOptions {
  /** The API's key among several, which its tools' names begin with. */
  readonly apiName?: string | undefined
  /** The folder whose files a call may send. */
  readonly files?: string | undefined
  /** Longer tool names are shortened. */
  readonly nameLimit?: number | undefined
  /** Names that other tools have. */
  readonly reservedNames?: ReadonlyArray<string> | undefined
  /** Parameters that the operator's settings fill, as `parameterKey` writes them. */
  readonly filled?: ReadonlyArray<string> | undefined
  /** Gives the Operation Object to use, or the reason why this one gets no tool. Its `security` is the one in force. */
  readonly adapt?: ((operation: JsonObject) => JsonObject | string) | undefined
}

interface Entry extends Named {
  readonly item: JsonObject
  readonly source: Json | undefined
}

function dryRunOf(declared: Json | undefined): DryRun | undefined {
  const parameter = textOf(isObject(declared) ? declared.parameter : declared)
  return parameter ? { parameter, value: objectOf(declared).value } : undefined
}

function paginationOf(declared: Json | undefined): Pagination | undefined {
  const { cursor, parameter, items } = objectOf(declared)
  return cursor && parameter
    ? { cursor: textOf(cursor), parameter: textOf(parameter), items: textOf(items) || undefined }
    : undefined
}

function readOperation(
  document: OpenApiDocument,
  entry: Entry,
  name: string,
  options: ReadingOptions,
): Operation {
  const { id, method, path, item } = entry
  if (!isObject(entry.source)) throw new DocumentError("It is not an object.")
  if (!HEADER_NAME.test(method) || method === "CONNECT") throw new DocumentError("Its method cannot be sent.")
  if (method === "TRACE") throw new DocumentError("TRACE would echo the credential.")
  const written = document.follow(entry.source)
  const inForce = written.security ?? document.root.security
  const source = options.adapt?.({ ...written, security: inForce }) ?? written
  if (typeof source === "string") throw new DocumentError(source)

  const security = inForce === undefined ? undefined : listOf(inForce).map(objectOf)
  const credentials = credentialParameters(document, security).map((one) => parameterKey(one.in, one.name))
  const { declared, unread } = declaredParameters(document, [item.parameters, source.parameters])
  // springdoc declares an upload as a query parameter, where no file can go. It may then be given in either place.
  const takesUploads = !source.requestBody && (method === "POST" || method === "PUT")
  const placed = declared.flatMap((one) =>
    takesUploads && one.in === "query" && holdsFile(one.schema)
      ? ["query", "formData"].map((place) => ({ ...one, in: place, required: false }))
      : [one],
  )
  const inBody = (parameter: JsonObject) => parameter.in === "body" || parameter.in === "formData"
  const requestBody =
    source.requestBody ??
    requestBodyOfSwagger(placed.filter(inBody), source.consumes ?? document.root.consumes)
  const taken = new Set([...credentials, ...(options.filled ?? [])])
  const server = listOf(source.servers)[0] ?? listOf(item.servers)[0]
  return {
    name,
    id,
    method,
    path,
    summary: textOf(source.summary ?? item.summary).trim(),
    description: [
      textOf(source.description).trim(),
      ...unread.map((reason) => `A parameter cannot be given. ${reason}`),
    ]
      .filter(Boolean)
      .join("\n\n"),
    tags: textsOf(source.tags),
    deprecated: flagOf(source.deprecated) ?? false,
    effect: effectOf(entry, source),
    permissions: permissionsOf(document, source, security),
    parameters: [
      ...parametersOf(
        document,
        placed.filter((one) => !inBody(one)),
        path,
        taken,
      ),
      ...(taken.has("header accept") ? [] : acceptParameterOf(document, source, declared)),
    ],
    body: bodyOf(document, requestBody, method, fileSchemaFor(options.files !== undefined)),
    security,
    server: isObject(server) ? server : undefined,
    source,
    dryRun: dryRunOf(source["x-dry-run"]),
    pagination: paginationOf(source["x-pagination"]),
  }
}

function entriesOfItem(document: OpenApiDocument, path: string, item: JsonObject): Array<Entry> {
  const standard = Object.entries(item).filter(([key]) => METHODS.has(key.toLowerCase()))
  return [...standard, ...Object.entries(objectOf(item.additionalOperations))].map(([method, source]) => {
    const { operationId, $ref } = objectOf(source)
    const id =
      operationId ?? (typeof $ref === "string" ? objectOf(document.resolve($ref)).operationId : undefined)
    return { id: textOf(id), method: method.toUpperCase(), path, item, source }
  })
}

/** Every operation, usable or skipped with its reason. A broken one never takes the others down. */
export function operationsOf(
  document: OpenApiDocument,
  options: ReadingOptions = {},
): { operations: Array<Operation>; skipped: Array<Skipped> } {
  const skipped: Array<Skipped> = []
  function orSkip<A>(method: string, path: string, read: () => Array<A>): Array<A> {
    try {
      return read()
    } catch (error) {
      skipped.push({ method, path, reason: messageOf(error) })
      return []
    }
  }

  // Azure keeps the paths that differ only in their query apart.
  const entries = ["paths", "x-ms-paths"]
    .flatMap((key) => orSkip("*", key, () => Object.entries(document.follow(document.root[key]))))
    .filter(([path]) => !path.startsWith("x-"))
    .flatMap(([path, item]) => orSkip("*", path, () => entriesOfItem(document, path, document.follow(item))))
  const { nameLimit = DEFAULT_NAME_LIMIT, reservedNames = [] } = options
  const prefix = prefixOf(options.apiName)
  const reserved = reservedNames.flatMap((name) => (name.startsWith(prefix) ? name.slice(prefix.length) : []))
  const names = uniqueNames(entries, nameLimit - prefix.length, reserved).map((name) => prefix + name)
  const operations = entries.flatMap((entry, index) =>
    orSkip(entry.method, entry.path, () => [readOperation(document, entry, names[index] ?? "", options)]),
  )
  return { operations: withRecordBodies(document, operations), skipped }
}
