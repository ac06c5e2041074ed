import {
  anonymousCaller,
  type Caller,
  memberOf,
  isQuestion,
  Pipeline,
  type Tool,
  type ToolResult,
} from "@countersign/core"
import { callerOf, type Inspection, layerOneCaller, type OneCallerOptions } from "@countersign/library"
import { layerUndiciTransport, securityWarningOf, soundsHarmless, Transport } from "@countersign/openapi"
import * as Effect from "effect/Effect"
import { type Finding, ok, problem, warning } from "./Finding.ts"

const TIMEOUT_MS = 10_000
const MAX_READS = 4
const ABOUT_THE_CALLER = /[/_-](me|myself|user|self|whoami|account|profile|current)\/?$/i
/** Such a read may be slow, never end, or make the server work hard. */
const COSTLY =
  /(^|[/_.-])(pprof|debug|trace|watch|stream|events|monitor|logs?|export|dump|backup|snapshot|download|metrics|reports?)($|[/_.-])/i

/** A rule to paste, for the POSTs that would otherwise ask for a confirmation each time that they are read from. */
function harmlessPosts(tools: ReadonlyArray<Tool>): string | undefined {
  const posts = tools.flatMap(({ name, aliases, effect, endpoint }) =>
    endpoint && effect === "undeclared" && soundsHarmless({ ...endpoint, id: aliases?.[0] ?? name })
      ? [`      - ${JSON.stringify(name)} # POST ${endpoint.path.replace(/\s/g, " ")}`]
      : [],
  )
  if (posts.length === 0) return undefined
  const advice =
    "These POSTs look like reads, but each call must be confirmed. Put those that change nothing in countersign.yaml:"
  return [advice, "rules:", "  - effect: read", "    match:", ...posts].join("\n")
}

export function checkDocument({ tools, skipped, document }: Inspection): Finding {
  if (tools.length === 0)
    return problem(
      "It gives no tools. Check --include, --exclude and --read-only, and see countersign inspect.",
    )
  const warnings = [
    skipped.length > 0 && `${skipped.length} operations were skipped: countersign inspect says why.`,
    securityWarningOf(document),
  ].filter(Boolean)
  const text = [`${tools.length} tools`, [...warnings, harmlessPosts(tools)].filter(Boolean).join(" ")]
    .filter(Boolean)
    .join(". ")
  return warnings.length > 0 ? warning(text) : ok(text)
}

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

/** The cheap reads that need no argument, with those that most likely need a credential first. */
function plainReads(tools: ReadonlyArray<Tool>): Array<{ readonly name: string; readonly path: string }> {
  const reads = tools.flatMap(({ name, endpoint }) =>
    endpoint?.address?.includes("{") === false && !COSTLY.test(endpoint.address)
      ? [{ name, path: endpoint.address }]
      : [],
  )
  const rank = ({ path }: { path: string }) => path.length - (ABOUT_THE_CALLER.test(path) ? 1000 : 0)
  return reads.toSorted((a, b) => rank(a) - rank(b)).slice(0, MAX_READS)
}

const read = (name: string, caller: Caller) =>
  Effect.map(
    Pipeline.use((pipeline) => pipeline.call({ name, args: {}, caller, unconfirmable: true })),
    (answer): ToolResult => (isQuestion(answer) ? { isError: true } : answer),
  )

/** A read proves a credential only if it fails without one. */
export function checkCredential(given: OneCallerOptions, { tools }: Inspection): Promise<Finding> {
  // This check runs as one caller, for whom there can be no approvers.
  const rules = given.rules?.map((rule) =>
    rule.approvers ? { ...rule, approvers: undefined, confirm: "ask" as const } : rule,
  )
  const options = { ...given, rules }
  const check = Effect.gen(function* () {
    let finding = warning("Not checked: every read needs arguments. Try one with countersign call.")
    for (const { name, path } of plainReads(tools)) {
      const { isError, structured, mediaType } = yield* read(name, callerOf(options))
      const [status, error] = [
        memberOf(structured, "status"),
        JSON.stringify(memberOf(structured, "error") ?? "").slice(1, -1),
      ]
      if (memberOf(structured, "code") === "no_answer") {
        finding = warning(`Not checked, since GET ${path} gave no answer. ${error}`)
        continue
      }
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
