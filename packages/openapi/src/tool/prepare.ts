import {
  type ApiRequest,
  type CallContext,
  compileSelect,
  invalidArguments,
  type JsonObject,
  type PrepareContext,
  type PreparedCall,
  PAGES_SCHEMA,
  SELECT_SCHEMA,
  flatProblems,
  type FlatSchema,
  type Tool,
  type ToolRefused,
} from "@countersign/core"
import * as Effect from "effect/Effect"
import { objectOf } from "../model/loose.ts"
import { dryRunParameterOf, type Operation } from "../model/Operation.ts"
import { withValue } from "../model/paths.ts"
import { requestBuilder } from "../model/request/build.ts"
import { overridesMethod } from "../model/request/methodOverride.ts"
import { Unsendable } from "../model/request/Unsendable.ts"
import { argumentOf } from "../model/schema/input.ts"
import type { Api } from "./Api.ts"
import { argumentChecker, type Checked } from "./arguments.ts"
import { readPages } from "./pages.ts"
import { senderFor } from "./send.ts"
import { previewFor } from "./write.ts"

/** `select` suits any call, and `pages` a GET that reads. */
const optionsOf = ({ effect, method }: Operation): FlatSchema => ({
  type: "object",
  properties: {
    select: SELECT_SCHEMA,
    ...(effect === "read" && method === "GET" && { pages: PAGES_SCHEMA }),
  },
  additionalProperties: false,
})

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

  function rehearsalOf({ args, media }: Checked, request: ApiRequest): ApiRequest | undefined {
    // Kubernetes reads a DELETE's options from its body when it has one, ignores the query, and really deletes.
    if (!dryRunParameter || overridesMethod(request) || (request.method === "DELETE" && request.body))
      return undefined
    const steps = argumentOf(dryRunParameter, api.headerArguments).filter((step) => step !== undefined)
    // A dry run must not use the real call's idempotency key up.
    const rehearsed = objectOf(
      withValue({ ...args, idempotency_key: undefined }, steps, dryRun?.value ?? true),
    )
    return { ...build(rehearsed, media), kind: "rehearsal" }
  }

  function prepared(checked: Checked, pages: number | undefined): PreparedCall {
    const request = build(checked.args, checked.media)
    const { args } = checked
    if (pages !== undefined)
      return {
        args,
        request,
        upstream,
        run: (context) => readPages(sender, context, request, pages, api, operation),
      }
    const run = (context: CallContext) => sender.call(context, request)
    if (operation.effect === "read") return { args, request, upstream, run }
    const rehearsal = rehearsalOf(checked, request)
    const rehearse = rehearsal && ((context: CallContext) => sender.call(context, rehearsal))
    return {
      args,
      request,
      upstream,
      run,
      rehearse,
      ...previewFor({ api, operation, args, request, rehearse }),
    }
  }

  function prepare(
    given: JsonObject,
    context: PrepareContext,
    pages?: number,
  ): Effect.Effect<PreparedCall, ToolRefused> {
    return Effect.flatMap(check(given, context), (checked) => {
      try {
        return Effect.succeed(prepared(checked, pages))
      } catch (error) {
        if (error instanceof Unsendable) return Effect.fail(invalidArguments([error]))
        throw error
      }
    })
  }

  return (args, context) => {
    if (args.select === undefined && args.pages === undefined) return prepare(args, context)
    const { select, pages, ...given } = args
    const problems = flatProblems(
      optionsOf(operation),
      pages === undefined || pages === null ? { select } : { select, pages },
    )
    if (problems.length > 0) return Effect.fail(invalidArguments(problems))
    const call = prepare(given, context, pages ? Number(pages) : undefined)
    if (typeof select !== "string" || select === "") return call
    return Effect.zipWith(call, compileSelect(select), (whole, project) => ({
      ...whole,
      run: (running) => Effect.flatMap(whole.run(running), project),
    }))
  }
}
