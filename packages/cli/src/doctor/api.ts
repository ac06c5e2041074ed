import {
  anonymousCaller,
  type Caller,
  memberOf,
  Pipeline,
  type Tool,
  type ToolResult,
} from "@countersign/core"
import { callerOf, type Inspection, layerOneCaller, type OneCallerOptions } from "@countersign/library"
import { layerUndiciTransport, Transport } from "@countersign/openapi"
import * as Effect from "effect/Effect"
import { type Finding, ok, problem, warning } from "./Finding.ts"

const TIMEOUT_MS = 10_000
const MAX_READS = 4
const ABOUT_THE_CALLER = /\/(me|user|self|whoami|account|profile|current)\/?$/i

export const checkDocument = ({ tools, skipped }: Inspection): Finding =>
  tools.length === 0
    ? problem("It gives no tools. Check --include, --exclude and --read-only, and see countersign inspect.")
    : skipped.length > 0
      ? warning(
          `${tools.length} tools, and ${skipped.length} operations skipped. countersign inspect says why.`,
        )
      : ok(`${tools.length} tools`)

export const checkConnection = (
  options: OneCallerOptions,
  { origin, pathname: path, protocol }: URL,
): Promise<Finding> =>
  Transport.use(({ exchange }) =>
    exchange({
      method: "HEAD",
      origin,
      path,
      headers: {},
      body: undefined,
      foreign: false,
      isWrite: false,
      deadline: performance.now() + TIMEOUT_MS,
      maxBytes: 0,
    }),
  ).pipe(
    Effect.match({
      onSuccess: () =>
        ok(
          protocol === "https:"
            ? `${origin} answers, with a certificate that is trusted`
            : `${origin} answers, without TLS`,
        ),
      onFailure: ({ message }) => problem(message),
    }),
    Effect.provide(layerUndiciTransport(options)),
    Effect.runPromise,
  )

/** The reads that need no argument, with those that most likely need a credential first. */
function plainReads(tools: ReadonlyArray<Tool>): Array<{ readonly name: string; readonly path: string }> {
  const reads = tools.flatMap(({ name, endpoint }) =>
    endpoint?.address?.includes("{") === false ? [{ name, path: endpoint.address }] : [],
  )
  const rank = ({ path }: { path: string }) => path.length - (ABOUT_THE_CALLER.test(path) ? 1000 : 0)
  return reads.toSorted((a, b) => rank(a) - rank(b)).slice(0, MAX_READS)
}

const read = (name: string, caller: Caller) =>
  Effect.map(
    Pipeline.use((pipeline) => pipeline.call({ name, args: {}, caller })),
    (answer): ToolResult => (answer.kind === "result" ? answer.result : { isError: true }),
  )

/** A read proves a credential only if it fails without one. */
export function checkCredential(options: OneCallerOptions, { tools }: Inspection): Promise<Finding> {
  const check = Effect.gen(function* () {
    let finding = warning("Not checked: every read needs arguments. Try one with countersign call.")
    for (const { name, path } of plainReads(tools)) {
      const { isError, structured, mediaType } = yield* read(name, callerOf(options))
      const [status, error] = [
        memberOf(structured, "status"),
        JSON.stringify(memberOf(structured, "error") ?? "").slice(1, -1),
      ]
      if (isError && (status === 401 || status === undefined))
        return problem(
          `GET ${path}: ${error}${options.credential ? "" : " Set COUNTERSIGN_TOKEN, or run countersign login."}`,
        )
      if (status === 404 || mediaType === "text/html")
        finding = problem(
          `GET ${path} is not the API's. Check that the base URL ends in its whole prefix, such as /api/v1.`,
        )
      else if (isError) finding = warning(`GET ${path}: ${error} The credential may lack a permission.`)
      else if (!options.credential)
        finding = warning(
          `None is set, and GET ${path} needs none. If other calls do, set COUNTERSIGN_TOKEN.`,
        )
      else if ((yield* read(name, anonymousCaller)).isError)
        return ok(`GET ${path} works with it, and not without`)
      else finding = warning(`GET ${path} works without it too, so it is not proven.`)
    }
    return finding
  })
  return Effect.runPromise(Effect.provide(check, layerOneCaller({ ...options, callTimeoutMs: TIMEOUT_MS })))
}
