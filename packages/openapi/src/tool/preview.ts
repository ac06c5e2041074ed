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
  type Reply,
  timeLeft,
  ToolRefused,
  valueOf,
} from "@countersign/core"
import * as Effect from "effect/Effect"
import { REDACTED } from "../model/answer/reply.ts"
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

/** Reads what the call would act on, and runs its dry run if it declares one. */
export const previewOperation = Effect.fnUntraced(function* (
  api: Api,
  operation: Operation,
  { args, request, rehearse }: Previewed,
  context: CallContext,
): Effect.fn.Return<Findings, ToolRefused> {
  // A POST to a collection adds to it, so the list that is there says nothing about the call.
  const addsToCollection = operation.method === "POST" && !operation.path.endsWith("}")
  const reader = addsToCollection ? undefined : api.readerOf(operation.path)
  const reading =
    reader &&
    Effect.flatMap(context.prepare(reader.name, readerArguments(api, reader, args)), (call) =>
      call.run(context),
    )
  const [read, rehearsed] = yield* Effect.all(
    [
      reading ? attempt(reading, context) : Effect.undefined,
      rehearse ? attempt(rehearse(context), context) : Effect.undefined,
    ],
    { concurrency: 2 },
  )

  const status = typeof rehearsed === "object" ? (rehearsed.status ?? 0) : 0
  if (typeof rehearsed === "object" && status >= 400 && status < 500 && status !== 429) {
    const message = `The API's dry run refused this change with ${status}, so it was not offered for confirmation. Nothing has changed.`
    return yield* new ToolRefused({
      code: "dry_run_refused",
      message,
      details: { status, body: memberOf(valueOf(rehearsed), "body") },
    })
  }
  const valueIn = (reply: Reply | string | undefined) =>
    typeof reply === "object" && !reply.isError ? (valueOf(reply) ?? undefined) : undefined
  const problemIn = (reply: Reply | string | undefined) =>
    typeof reply === "object" ? (reply.isError ? `The API answered ${reply.status}.` : undefined) : reply
  const [current, dryRun] = [valueIn(read), valueIn(rehearsed)]
  const problems = {
    "could not read what is there now": problemIn(read),
    "could not run the dry run": problemIn(rehearsed),
  }

  // A dry run that answers the thing itself knows the outcome better than the request does.
  const sameThing =
    operation.method !== "DELETE" &&
    isObject(current) &&
    isObject(dryRun) &&
    Object.keys(dryRun).filter((key) => key in current).length > Object.keys(dryRun).length / 2
  const asked = current === undefined ? undefined : changesOf(current, request)
  // A redacted field looks the same before and after, so only the request shows that it changes.
  const unseen = asked?.filter(({ before }) => before === REDACTED) ?? []
  const changes = sameThing ? [...changesBetween(current, dryRun, "replace"), ...unseen] : asked
  const etag = typeof read === "object" && !read.isError ? textOf(read.facts?.etag) : ""
  return {
    action:
      operation.summary ||
      operation.description.split(/(?<=\.)\s|\n/, 1).join() ||
      `${operation.method} ${operation.path}`,
    current: changes ? undefined : ownFieldsFirst(current),
    changes,
    dryRun: sameThing ? undefined : dryRun,
    details: Object.values(problems).some(Boolean) ? problems : undefined,
    etag:
      request.takesIfMatch && !request.headers["if-match"] && /^"[!#-~]{0,300}"$/.test(etag)
        ? etag
        : undefined,
  }
})
