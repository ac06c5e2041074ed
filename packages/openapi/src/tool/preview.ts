import {
  type ApiRequest,
  type CallContext,
  type Change,
  changesBetween,
  type Findings,
  isList,
  isObject,
  type Json,
  type JsonObject,
  memberOf,
  plainJson,
  firstSentence,
  identifyingFields,
  leadingFacts,
  type PreparedCall,
  REDACTED,
  type Reply,
  timeLeft,
  ToolRefused,
  valueOf,
} from "@countersign/core"
import * as Effect from "effect/Effect"
import { objectOf, textOf } from "../model/loose.ts"
import type { Operation } from "../model/Operation.ts"
import { valueAt } from "../model/paths.ts"
import { argumentOf, withheldArguments } from "../model/schema/input.ts"
import type { Api } from "./Api.ts"

/** A slow read must not keep the question from being asked. */
const READ_MS = 10_000

/** Of a write's arguments, those that the GET of its path takes too, such as a version or a workspace. */
function readerArguments(api: Api, reader: Operation, args: JsonObject): JsonObject {
  const withheld = withheldArguments(reader)
  const shared: Record<string, Json | undefined> = {}
  for (const parameter of reader.parameters) {
    const [group, name] = argumentOf(parameter, api.headerArguments)
    const value = valueAt(args, name === undefined ? [group] : [group, name])
    if (value === undefined || group === "if_match" || withheld.includes(`${group}.${name}`)) continue
    shared[group] = name === undefined ? value : { ...objectOf(shared[group]), [name]: value }
  }
  return plainJson(shared)
}

/** The reply, or why there is none. */
const attempt = (
  read: Effect.Effect<Reply, ToolRefused>,
  { deadline }: CallContext,
): Effect.Effect<Reply | string> =>
  read.pipe(
    Effect.catch(({ message }) => Effect.succeed(message)),
    Effect.timeoutOrElse({
      duration: Math.min(READ_MS, timeLeft(deadline) / 2),
      orElse: () => Effect.succeed("It took too long."),
    }),
  )

function patchChanges(current: Json, patch: ReadonlyArray<Json>): Array<Change> {
  const at = (pointer: Json | undefined) =>
    valueAt(
      current,
      textOf(pointer)
        .split("/")
        .slice(1)
        .map((token) => token.replaceAll("~1", "/").replaceAll("~0", "~")),
    )
  return patch
    .map(objectOf)
    .filter(({ op }) => op !== "test")
    .map(({ op, path, from, value }) => ({
      field: `${textOf(op)} ${textOf(path)}`,
      before: at(path),
      after: from === undefined ? value : at(from),
    }))
}

/** What the request would change, if its body speaks of the thing that was read. */
function changesOf(current: Json, { method, headers, body }: ApiRequest): Array<Change> | undefined {
  if (!body?.isJson || method === "DELETE") return undefined
  if (isList(body.shown) && headers["content-type"]?.includes("json-patch"))
    return patchChanges(current, body.shown)
  if (!isObject(current) || !isObject(body.shown))
    return method === "PUT" && isList(current) && isList(body.shown)
      ? changesBetween(current, body.shown, "replace")
      : undefined
  const overlaps = Object.keys(body.shown).some((key) => memberOf(current, key) !== undefined)
  return overlaps ? changesBetween(current, body.shown, method === "PUT" ? "replace" : "merge") : undefined
}

/** A long value loses its end, and what a thing embeds says less about it than its own fields do. */
function ownFieldsFirst(value: Json | undefined): Json | undefined {
  if (!isObject(value)) return value
  const embeds = ([, member]: [string, unknown]) => Number(typeof member === "object")
  return Object.fromEntries(Object.entries(value).sort((a, b) => embeds(a) - embeds(b)))
}

export interface Previewed {
  readonly args: JsonObject
  readonly request: ApiRequest
  readonly rehearse: ((context: CallContext) => Effect.Effect<Reply, ToolRefused>) | undefined
}

const valueIn = (reply: Reply | string | undefined) =>
  typeof reply === "object" && !reply.isError ? (valueOf(reply) ?? undefined) : undefined

const problemIn = (reply: Reply | string | undefined) =>
  typeof reply === "object" ? (reply.isError ? `The API answered ${reply.status}.` : undefined) : reply

/** How an operation finds out what its call would do. */
export function previewFor(
  api: Api,
  operation: Operation,
  { args, request, rehearse }: Previewed,
): Pick<PreparedCall, "resource" | "look" | "foresee"> {
  // A POST to a collection adds to it, so the list that is there says nothing about the call.
  const addsToCollection = operation.method === "POST" && !operation.path.endsWith("}")
  const reader = addsToCollection ? undefined : api.readerOf(operation.path)
  const action =
    firstSentence(operation.summary || operation.description) || `${operation.method} ${operation.path}`

  const look = Effect.fnUntraced(function* (context: CallContext): Effect.fn.Return<Findings> {
    if (!reader) return { action }
    const read = yield* attempt(
      Effect.flatMap(context.prepare(reader.name, readerArguments(api, reader, args)), context.run),
      context,
    )
    const [current, problem] = [valueIn(read), problemIn(read)]
    if (problem) {
      const isAbsent = typeof read === "object" && read.status === 404
      return {
        action,
        warnings: [`Could not read what is there now: ${problem}`],
        facts: isAbsent ? { exists: false } : undefined,
      }
    }
    const etag = typeof read === "object" ? textOf(read.facts?.etag) : ""
    const found = {
      action,
      about: identifyingFields(current),
      current: ownFieldsFirst(current),
      changes: current === undefined ? undefined : changesOf(current, request),
      etag:
        request.takesIfMatch && !request.headers["if-match"] && /^"[!#-~]{0,300}"$/.test(etag)
          ? etag
          : undefined,
    }
    return { ...found, facts: leadingFacts(found) ?? {} }
  })

  const foresee: PreparedCall["foresee"] =
    rehearse &&
    Effect.fnUntraced(function* (context, found) {
      const rehearsed = yield* attempt(rehearse(context), context)
      const status = typeof rehearsed === "object" ? (rehearsed.status ?? 0) : 0
      if (typeof rehearsed === "object" && status >= 400 && status < 500 && status !== 429) {
        const message = `The API's dry run refused this change with ${status}, so it was not offered for confirmation. Nothing has changed.`
        const details = { status, body: memberOf(valueOf(rehearsed), "body") }
        return yield* new ToolRefused({ code: "dry_run_refused", message, details })
      }
      const [{ current }, dryRun, problem] = [found, valueIn(rehearsed), problemIn(rehearsed)]
      if (problem)
        return { ...found, warnings: [...(found.warnings ?? []), `Could not run the dry run: ${problem}`] }
      // A dry run that answers the thing itself knows the outcome better than the request does.
      const isSameThing =
        operation.method !== "DELETE" &&
        isObject(current) &&
        isObject(dryRun) &&
        Object.keys(dryRun).filter((key) => key in current).length > Object.keys(dryRun).length / 2
      if (!isSameThing) return { ...found, dryRun }
      // A redacted field looks the same before and after, so only the request shows that it changes.
      const unseen = found.changes?.filter(({ before }) => before === REDACTED) ?? []
      return { ...found, changes: [...changesBetween(current, dryRun, "replace"), ...unseen] }
    })

  return { resource: request.origin + request.path.split("?", 1).join(), look, foresee }
}
