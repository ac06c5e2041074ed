import { isDeepStrictEqual } from "node:util"
import {
  type Body,
  type CallContext,
  CurrentCall,
  inSlices,
  invalidArguments,
  type JsonObject,
  jsonReply,
  messageOf,
  planOf,
  type PrepareContext,
  type PreparedCall,
  printJson,
  REDACTED,
  type Reply,
  type Step,
  ToolRefused,
  valueOf,
} from "@countersign/core"
import * as Effect from "effect/Effect"
import type { Exchanged } from "../client/redirects.ts"
import { decodeBody } from "../model/answer/decode.ts"
import { objectOf, textOf } from "../model/loose.ts"
import { type FolderOptions, folderOf } from "./Folder.ts"

const onFile = <A>(act: () => Promise<A>): Effect.Effect<A, ToolRefused> =>
  Effect.tryPromise({
    try: act,
    catch: (error) => invalidArguments([{ field: "file", problem: messageOf(error) }]),
  })

/** The same step, which tells of each answer that it gets. */
const watched = (step: Step, onAnswer: (exchanged: Exchanged) => void): Step => ({
  ...step,
  run: (context) =>
    step.run({
      ...context,
      send: (request, upstream) =>
        Effect.tap(context.send(request, upstream), (response) =>
          Effect.sync(() => onAnswer({ request, response })),
        ),
    }),
})

/** The API's own bytes, if no mask, `select` or further page has made the body something else. */
const originalOf = (body: Body, last: Exchanged | undefined): Effect.Effect<Uint8Array | undefined> =>
  last
    ? Effect.map(
        inSlices(() => decodeBody(last.response, last.request)),
        (decoded) => (isDeepStrictEqual(decoded.body, body) ? last.response.body : undefined),
      )
    : Effect.undefined

function printed({ body }: Reply): Buffer {
  if (body.kind === "binary") return Buffer.from(body.bytes)
  return Buffer.from(body.kind === "text" ? body.text : printJson(valueOf({ body })))
}

/** Why an answer that is no error would still make a wrong file. */
function flawOf({ facts = {}, status = 200 }: Reply): string | undefined {
  if (facts.incomplete) return `The answer is not whole. ${textOf(facts.incomplete)}`
  if (textOf(facts.select).startsWith("Not applied")) return `select: ${textOf(facts.select)}`
  return status >= 300 ? `The API answered ${status}, and not with the content.` : undefined
}

export const prepareSave = Effect.fnUntraced(function* (
  options: FolderOptions,
  args: JsonObject,
  { prepare, caller }: PrepareContext,
): Effect.fn.Return<PreparedCall, ToolRefused> {
  const [folder, file, { reveal }] = [folderOf(options), textOf(args.file), args]
  const given = yield* prepare(textOf(args.name), { ...objectOf(args.arguments), ...(reveal && { reveal }) })
  if (given.tool.effect !== "read" || given.tool.builtIn) {
    const message = `${given.tool.name} is not one of the API's reads, so nothing was sent or saved.`
    return yield* new ToolRefused({ code: "not_a_read", message })
  }
  const place = yield* onFile(() => folder.vacancy(file))
  let last: Exchanged | undefined
  const read = watched(given, (exchanged) => (last = exchanged))

  const run = Effect.fnUntraced(function* (context: CallContext): Effect.fn.Return<Reply, ToolRefused> {
    const reply = yield* context.run(read)
    if (reply.isError) return reply
    const { body, facts } = reply
    const flaw = flawOf(reply)
    if (flaw)
      return yield* new ToolRefused({
        code: "api_error",
        message: `Nothing was saved. ${flaw}`,
        details: facts,
      })
    const original = yield* originalOf(body, last)
    const bytes = original ?? printed(reply)
    const saved = yield* onFile(() => folder.save(file, bytes))
    const isMasked = !original && Buffer.from(bytes).includes(REDACTED)
    const note = isMasked ? `Masked values are saved as ${REDACTED}.` : undefined
    return { ...jsonReply({ file: saved, bytes: bytes.length, note }), facts }
  })

  const { policy } = (yield* CurrentCall).services
  // Only a read that needs a yes takes the call through the gate.
  if (policy.judge(planOf(read), caller).kind === "run") return { args, sendsNothing: true, run }
  const findings = { action: "Save", target: `${read.request?.path ?? read.tool.name} as ${file}` }
  return { args, input: { file: place }, steps: [read], look: () => Effect.succeed(findings), run }
})
