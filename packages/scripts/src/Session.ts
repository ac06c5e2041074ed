// Answers a script's calls: a read is run through the pipeline, and a write is checked and added to the plan.
import {
  asToolRefused,
  auditRefusal,
  type CallScope,
  distinctBy,
  fieldName,
  fit,
  inSlices,
  isObject,
  type Json,
  type JsonObject,
  JsonTooLarge,
  keptWith,
  labelOf,
  letOthersRun,
  type Link,
  memberOf,
  MOST_STEPS,
  parseInSteps,
  prepareDraft,
  prepareStep,
  printInPieces,
  printJson,
  printPlainJson,
  type Reply,
  runTracedRead,
  splitQuery,
  type Step,
  type StepDraft,
  type Steps,
  type Tool,
  toolNamed,
  ToolRefused,
  valueAt,
  valueOf,
  withFewNames,
  withLinked,
} from "@countersign/core"
import * as Effect from "effect/Effect"
import * as Semaphore from "effect/Semaphore"
import { inMb, LIMITS } from "./limits.ts"
import { type Answer, type Asked, MISPRINTED } from "./sandbox/messages.ts"
import type { Asker } from "./sandbox/Sandbox.ts"
import { makeWritings } from "./Writings.ts"

export interface Session {
  answer(asked: Asked, sendAhead: Asker["sendAhead"]): Effect.Effect<Answer>
  readonly drafts: ReadonlyArray<StepDraft>
  readonly steps: ReadonlyArray<Step>
  calls(): number
  /** What the model and the person must know of the reads, such as that a list had more pages. */
  warnings(): Array<string>
}

/** With this code a refusal ends the script. */
const fatal = (message: string) => new ToolRefused({ code: "script_failed", message })

/** Reads the JSON that a script gives. */
export const fromScript = (text: string): Effect.Effect<Json, ToolRefused> =>
  Effect.catchDefect(
    inSlices(() => parseInSteps(text, JSON.parse)),
    (defect) =>
      defect instanceof JsonTooLarge
        ? fatal(`A value of the script ${defect.message}, which is the limit.`)
        : Effect.die(defect),
  )

function refusedAnswer(name: string, { code, message, details }: ToolRefused): Answer {
  if (code === "script_failed") return { kind: "fatal", text: message }
  const error = { ...details, name: "Refused", code, message: `${name}: ${message}` }
  return { kind: "error", text: printPlainJson(error) }
}

const QUOTED_CHARACTERS = 1000

function apiErrorOf({ name }: Tool, reply: Reply): JsonObject {
  const [told, { status }] = [valueOf(reply), reply]
  const quote = printJson(fit(told, QUOTED_CHARACTERS).value)
  const message = `${name} answered ${status ?? "with an error"}: ${quote}`
  return { name: "ApiError", code: "api_error", status, body: memberOf(told, "body") ?? told, message }
}

const UNDECODABLE =
  "The answer has bytes that are not valid text, so a script cannot read it exactly. Call the tool itself."

/** Why a reply is not all that the script asked for, although the API answered well. */
function flawOf({ facts = {}, body }: Reply, args: JsonObject): string | undefined {
  if (body.kind === "binary")
    return `The answer is ${body.mediaType}, and a script can read only JSON and text.`
  const isUnselected =
    args.select && typeof facts.select === "string" && facts.select.startsWith("Not applied")
  const flaw = facts.incomplete ?? (facts.undecodable && UNDECODABLE) ?? (isUnselected && facts.select)
  return typeof flaw === "string" ? flaw : undefined
}

/** Whether its document shows any sign of paging. A single thing may hold a list too. */
const hasPages = keptWith((tool: Tool) => memberOf(tool.inputSchema(500).properties, "pages") !== undefined)

const isCompound = (schema: JsonObject | undefined) => schema?.type === "object" || schema?.type === "array"

export function makeSession(given: CallScope): Session {
  const [drafts, steps]: [Array<StepDraft>, Array<Step>] = [[], []]
  const writings = makeWritings()
  /** By list, whether its last read left pages unread. */
  const lists = new Map<string, { readonly name: string; readonly more: Json | undefined }>()
  const [inOrder, reading] = [Semaphore.makeUnsafe(1), Semaphore.makeUnsafe(LIMITS.readsAtOnce)]
  let [calls, answerBytes] = [0, 0]

  /** Refuses the reads that one of the first `written` steps bears on, also from within a composed tool. */
  function scopeAfter(written: number): CallScope {
    if (written === 0) return given
    const { api } = given.services
    const send: typeof api.send = (request, ...rest) => {
      const number = writings.bearingOn(request) ?? Infinity
      if (number > written) return api.send(request, ...rest)
      return fatal(
        `${request.method} ${request.path} reads what step ${number} writes, and would not see it: writes are sent only by apply_plan. Do all reads first, and check the outcome in a later script.`,
      )
    }
    return { ...given, services: { ...given.services, api: { send } } }
  }

  function noteList({ tool, request, upstream }: Step, { facts }: Reply): void {
    const more = memberOf(facts?.pages, "more")
    if (more === undefined || !request || (more === "unknown" && !hasPages(tool))) return
    const [route, query] = splitQuery(request.path)
    const filters = [...new URLSearchParams(query)].filter(
      ([name]) => !/page|offset|cursor|continue|after|start|skip/i.test(name),
    )
    const key = JSON.stringify([upstream?.name, route, filters])
    // A script that turns the pages itself has read the whole list once it meets the last.
    if (lists.get(key)?.more !== false) lists.set(key, { name: tool.name, more })
  }

  /** Sends all of it ahead but the last piece, which it gives. */
  function* printBody(value: Json, sendAhead: Asker["sendAhead"]): Steps<string> {
    let last = ""
    yield* printInPieces(value, printPlainJson, (piece) => {
      if (last && answerBytes <= LIMITS.answerBytes) sendAhead(last)
      answerBytes += piece.length
      last = piece
    })
    return last
  }

  const handOver = (
    kind: "body" | "error",
    value: Json,
    sendAhead: Asker["sendAhead"],
  ): Effect.Effect<Answer, ToolRefused> =>
    Effect.flatMap(
      inSlices(() => printBody(value, sendAhead)),
      (text) =>
        answerBytes <= LIMITS.answerBytes
          ? Effect.succeed({ kind, text })
          : fatal(`It read over ${inMb(LIMITS.answerBytes)}, which is the limit. Use select to read less.`),
    )

  const read = Effect.fnUntraced(function* (
    scope: CallScope,
    step: Step,
    args: JsonObject,
    sendAhead: Asker["sendAhead"],
  ): Effect.fn.Return<Answer, ToolRefused> {
    const reply = yield* runTracedRead(scope, step)
    const isCutShort = reply.facts?.incomplete !== undefined && (reply.status ?? 0) < 300
    if (reply.isError && !isCutShort) return yield* handOver("error", apiErrorOf(step.tool, reply), sendAhead)
    const flaw = flawOf(reply, args)
    if (flaw) return yield* new ToolRefused({ code: "api_error", message: flaw })
    noteList(step, reply)
    return yield* handOver("body", valueOf(reply), sendAhead)
  })

  function checkLink(link: Link): Effect.Effect<void, ToolRefused> {
    const source = steps[link.step - 1]?.tool
    const isWhole =
      link.field.length === 0 ||
      isCompound(source?.endpoint?.schemaOf(["answer", ...link.field].join("."), 500))
    if (source && !isWhole) return Effect.void
    return fatal(
      `${fieldName(link.at)} is given ${labelOf(link)}, which is no single value. Give one of its fields, such as .id.`,
    )
  }

  const write = Effect.fnUntraced(function* (
    tool: Tool,
    args: JsonObject,
    links: Asked["links"],
  ): Effect.fn.Return<Answer, ToolRefused> {
    if (drafts.length === MOST_STEPS)
      return yield* fatal(
        `It makes over ${MOST_STEPS} writes, which is the limit of a plan. Do the job in parts.`,
      )
    if (links.some((link) => valueAt(args, link.at.map(String)) !== labelOf(link)))
      return yield* fatal(MISPRINTED)
    yield* Effect.forEach(distinctBy(links, labelOf), checkLink)
    const draft = { name: tool.name, args: withLinked(args, links, labelOf), links }
    const step = yield* prepareDraft(given, draft)
    const number = drafts.push(draft)
    steps.push(step)
    writings.add(step, number)
    return { kind: "step", text: `${number}` }
  })

  /** Gives the rest of the work, which may run beside that of other calls. */
  const admit = Effect.fnUntraced(function* (
    { name, args: text, links }: Asked,
    sendAhead: Asker["sendAhead"],
  ) {
    calls++
    // A script that awaits nothing hands over thousands of calls at once.
    yield* letOthersRun
    const [tool, args] = [yield* toolNamed(given, name), yield* fromScript(text)]
    if (tool.builtIn || !isObject(args)) {
      const message = tool.builtIn
        ? "It cannot be called from a script."
        : "It takes one object, such as {path, query, body}."
      return yield* new ToolRefused({ code: "invalid_arguments", message })
    }
    yield* withFewNames(args)
    if (tool.effect !== "read") return Effect.succeed(yield* write(tool, args, links))

    const [link] = links
    if (link)
      return yield* fatal(
        `${name} is a read, which runs now, and ${labelOf(link)} is not known until the plan runs.`,
      )
    // Asking for one page makes the answer say whether more remain.
    const paged = tool.endpoint?.method === "GET" ? { ...args, pages: args.pages ?? 1 } : args
    const scope = scopeAfter(drafts.length)
    const step = yield* Effect.mapError(prepareStep(scope, tool, paged), asToolRefused)
    return reading.withPermit(read(scope, step, args, sendAhead))
  })

  return {
    drafts,
    steps,
    calls: () => calls,
    answer: (asked, sendAhead) =>
      Effect.catch(Effect.flatten(inOrder.withPermit(admit(asked, sendAhead))), (refusal) =>
        Effect.as(
          auditRefusal(given, given.toolset.find(asked.name)?.name ?? "run_script", refusal),
          refusedAnswer(asked.name, refusal),
        ),
      ),
    warnings() {
      const namesOf = (more: Json) => [
        ...new Set([...lists.values()].filter((list) => list.more === more).map(({ name }) => name)),
      ]
      const [partial, doubtful] = [namesOf(true), namesOf("unknown")]
      return [
        ...(partial.length > 0
          ? [`The script read only part of a list: ${partial.join(", ")} has more pages.`]
          : []),
        ...(doubtful.length > 0
          ? [`The script may have read only part of a list: ${doubtful.join(", ")} may have more pages.`]
          : []),
      ]
    },
  }
}
