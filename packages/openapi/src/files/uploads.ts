import { hash } from "node:crypto"
import { basename } from "node:path"
import {
  entriesOf,
  fieldName,
  invalidArguments,
  isList,
  isObject,
  type Json,
  type JsonObject,
  type Location,
  messageOf,
  type ToolRefused,
} from "@countersign/core"
import * as Effect from "effect/Effect"
import type { OpenApiDocument } from "../model/Document.ts"
import { objectOf } from "../model/loose.ts"
import type { Media } from "../model/Operation.ts"
import { isLocalFile, LOCAL_FILE_SCHEMA, type LocalFileArgument } from "../model/schema/files.ts"
import { partsOf, partsWithin } from "../model/schema/inPlace.ts"
import { type FolderOptions, folderOf, MAX_FILE_BYTES } from "./Folder.ts"

/** A call's local files, read. */
export interface Uploads {
  /** With each `{path}` as the `{base64}` that it stands for. */
  readonly args: JsonObject
  readonly hashes: ReadonlyArray<string>
  readonly caution: string
}

/** Each `{path}` that stands where a file can, with its place. Elsewhere such an object is the API's own data. */
export function localFilesIn(
  document: OpenApiDocument,
  { body }: JsonObject,
  media: Media | undefined,
): Map<LocalFileArgument, Location> {
  const found = new Map<LocalFileArgument, Location>()
  function visit(value: Json, parts: ReadonlyArray<JsonObject>, steps: Location): void {
    const isField = steps.slice(2).every((step) => typeof step === "number")
    const takesFile =
      parts.some(({ properties }) => properties === LOCAL_FILE_SCHEMA.properties) ||
      (steps.length > 1 && isField && parts.every(({ type, properties }) => !type && !properties))
    if (isLocalFile(value) && takesFile) found.set(value, steps)
    else
      for (const [step, member] of isList(value) ? value.entries() : entriesOf(objectOf(value)))
        visit(member, partsWithin(document, parts, step), [...steps, step])
  }
  if (media?.kind === "multipart") visit(body ?? null, partsOf(document, media.schema), ["body"])
  else if ((media?.kind === "binary" || media?.kind === "text") && isLocalFile(body))
    found.set(body, ["body"])
  return found
}

function replacing(value: Json, files: ReadonlyMap<unknown, Json>): Json {
  if (isList(value)) return value.map((item) => replacing(item, files))
  if (!isObject(value)) return value
  return (
    files.get(value) ??
    Object.fromEntries(entriesOf(value).map(([key, member]) => [key, replacing(member, files)]))
  )
}

export const readUploads = Effect.fnUntraced(function* (
  options: FolderOptions,
  args: JsonObject,
  files: ReadonlyMap<LocalFileArgument, Location>,
): Effect.fn.Return<Uploads, ToolRefused> {
  const folder = folderOf(options)
  const [contents, hashes, names] = [new Map<unknown, Json>(), new Array<string>(), new Array<string>()]
  let total = 0
  for (const [file, steps] of files) {
    const refuse = (problem: string) => invalidArguments([{ field: fieldName([...steps, "path"]), problem }])
    const { path, ...labels } = file
    const { name, bytes } = yield* Effect.tryPromise({
      try: () => folder.read(path),
      catch: (error) => refuse(messageOf(error)),
    })
    if ((total += bytes.length) > MAX_FILE_BYTES)
      return yield* refuse(`takes the call's files over the limit of ${MAX_FILE_BYTES >> 20} MB`)
    contents.set(file, {
      ...labels,
      filename: labels.filename || basename(name),
      base64: bytes.toString("base64"),
    })
    hashes.push(hash("sha256", bytes))
    names.push(`${name} (${bytes.length.toLocaleString("en")} bytes)`)
  }
  return {
    args: { ...args, body: replacing(args.body ?? null, contents) },
    hashes,
    caution: `Sends ${names.length === 1 ? "a local file" : `${names.length} local files`}: ${names.join(", ")}`,
  }
})
