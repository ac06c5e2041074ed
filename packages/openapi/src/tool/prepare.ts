import {
  type ApiRequest,
  type CallContext,
  compileSelect,
  flatProblems,
  type FlatSchema,
  inSlices,
  invalidArguments,
  isSet,
  type Json,
  type JsonObject,
  PAGES_SCHEMA,
  type PrepareContext,
  type PreparedCall,
  SELECT_SCHEMA,
  type SelectElsewhere,
  Settings,
  type Steps,
  stricter,
  type Tool,
  type ToolRefused,
  UNCHECKED_SCHEMA,
} from "@countersign/core"
import * as Effect from "effect/Effect"
import type { Uploads } from "../files/uploads.ts"
import { objectOf } from "../model/loose.ts"
import { dryRunParameterOf, type Media, type Operation } from "../model/Operation.ts"
import { withValue } from "../model/paths.ts"
import { type BuiltRequest, encodeBody, type EncodedBody } from "../model/request/body.ts"
import { requestBuilder } from "../model/request/build.ts"
import { mayIgnoreDryRun, overridesInBody } from "../model/request/methodOverride.ts"
import { Unsendable } from "../model/request/Unsendable.ts"
import { argumentOf } from "../model/schema/input.ts"
import type { Api } from "./Api.ts"
import { argumentChecker, type Checked } from "./arguments.ts"
import { readPages } from "./pages.ts"
import { senderFor } from "./send.ts"
import { previewFor } from "./write.ts"

interface Options {
  readonly pages?: number | undefined
  readonly isUnchecked?: boolean
}

/** `select` and `unchecked` suit any call, and `pages` a GET that reads. */
const optionsOf = ({ effect, method }: Operation): FlatSchema => ({
  type: "object",
  properties: {
    select: SELECT_SCHEMA,
    unchecked: UNCHECKED_SCHEMA,
    ...(effect === "read" && method === "GET" && { pages: PAGES_SCHEMA }),
  },
  additionalProperties: false,
})

const selectElsewhere: SelectElsewhere = (expression, value) =>
  Effect.flatMap(
    Effect.promise(() => import("../checking/offThread.ts")),
    ({ selectOffThread }) => selectOffThread(expression, value),
  )

/** All the work on a body that may take long. */
function* encoded({ document }: Api, value: Json, media: Media): Steps<EncodedBody | Unsendable> {
  try {
    const body = yield* encodeBody(document, value, media)
    yield* overridesInBody(body)
    return body
  } catch (error) {
    if (error instanceof Unsendable) return error
    throw error
  }
}

/** Everything that a tool needs to be called, made at its first call. */
export function preparerFor(api: Api, operation: Operation): Tool["prepare"] {
  const check = argumentChecker(api, operation)
  const build = requestBuilder(api.document, operation, {
    ...api,
    destination: api.destinationOf(operation),
    credential: api.placementOf(operation),
  })
  const sender = senderFor(api, operation)
  const upstream = api.upstream()
  const { dryRun } = operation
  const dryRunParameter = dryRunParameterOf(operation)

  function rehearsalOf({ args }: Checked, request: BuiltRequest): ApiRequest | undefined {
    if (!dryRunParameter || mayIgnoreDryRun(request)) return undefined
    const steps = argumentOf(dryRunParameter, api.headerArguments).filter((step) => step !== undefined)
    // A dry run must not use the real call's idempotency key up.
    const rehearsed = objectOf(
      withValue({ ...args, idempotency_key: undefined }, steps, dryRun?.value ?? true),
    )
    return { ...build(rehearsed, request.body), kind: "rehearsal" }
  }

  function prepared(
    checked: Checked,
    { pages, isUnchecked }: Options,
    uploads?: Uploads,
    body?: EncodedBody,
  ): PreparedCall {
    const { args } = uploads ?? checked
    const request = build(args, body, isUnchecked)
    if (pages !== undefined)
      return {
        args,
        request,
        upstream,
        run: (context) => readPages(sender, context, request, pages, api, operation),
      }
    const run = (context: CallContext) => sender.call(context, request)
    if (operation.effect === "read") return { args, request, upstream, run }
    // A dry run goes out before anyone has agreed, so it must hold nothing that needs their yes.
    const rehearsal = isUnchecked || uploads ? undefined : rehearsalOf(checked, request)
    const rehearse = rehearsal && ((context: CallContext) => sender.call(context, rehearsal))
    return {
      args,
      request,
      upstream,
      run,
      rehearse,
      ...previewFor({ api, operation, args: checked.args, request, rehearse, isUnchecked }),
    }
  }

  function sendable(
    checked: Checked,
    options: Options,
    uploads?: Uploads,
  ): Effect.Effect<PreparedCall, ToolRefused> {
    const [{ body }, { media }] = [(uploads ?? checked).args, checked]
    const encoding =
      body !== undefined && media ? inSlices(() => encoded(api, body, media)) : Effect.undefined
    return Effect.flatMapEager(encoding, (outcome) => {
      try {
        if (outcome instanceof Unsendable) throw outcome
        return Effect.succeed(prepared(checked, options, uploads, outcome))
      } catch (error) {
        if (error instanceof Unsendable) return Effect.fail(invalidArguments([error]))
        throw error
      }
    })
  }

  function withUploads(checked: Checked, options: Options): Effect.Effect<PreparedCall, ToolRefused> {
    const { folder } = api
    if (!folder || checked.args.body === undefined) return sendable(checked, options)
    return Effect.gen(function* () {
      const { localFilesIn, readUploads } = yield* Effect.promise(() => import("../files/uploads.ts"))
      const files = localFilesIn(api.document, checked.args, checked.media)
      if (files.size === 0) return yield* sendable(checked, options)
      const uploads = yield* readUploads(folder, checked.args, files)
      const [call, { confirm }] = [yield* sendable(checked, options, uploads), yield* Settings]
      return { ...call, atLeast: confirm, cautions: [uploads.caution], fileHashes: uploads.hashes }
    })
  }

  const prepareUnchecked = Effect.fnUntraced(function* (
    given: JsonObject,
    context: PrepareContext,
    options: Options,
  ): Effect.fn.Return<PreparedCall, ToolRefused> {
    const { checkLoosely } = yield* Effect.promise(() => import("./unchecked.ts"))
    const { unchecked, caution, ...checked } = yield* checkLoosely(api, operation, given, context)
    const [call, { confirm }] = [yield* withUploads(checked, options), yield* Settings]
    return {
      ...call,
      unchecked,
      atLeast: stricter(confirm, "ask"),
      cautions: [caution, ...(call.cautions ?? [])],
    }
  })

  const prepare = (given: JsonObject, context: PrepareContext, options: Options = {}) =>
    options.isUnchecked
      ? prepareUnchecked(given, context, options)
      : Effect.flatMapEager(check(given, context), (checked) => withUploads(checked, options))

  return (args, context) => {
    if (args.select === undefined && args.pages === undefined && args.unchecked === undefined)
      return prepare(args, context)
    const { select, pages, unchecked, ...given } = args
    const problems = flatProblems(optionsOf(operation), {
      select,
      unchecked,
      ...(pages !== undefined && pages !== null && { pages }),
    })
    if (problems.length > 0) return Effect.fail(invalidArguments(problems))
    const call = prepare(given, context, {
      pages: pages ? Number(pages) : undefined,
      isUnchecked: isSet(unchecked),
    })
    if (typeof select !== "string" || select === "") return call
    return Effect.zipWith(call, compileSelect(select, selectElsewhere), (whole, project) => ({
      ...whole,
      run: (running) => Effect.flatMap(whole.run(running), project),
    }))
  }
}
