import {
  actorOf,
  asToolRefused,
  type CallScope,
  CurrentCall,
  internalError,
  invalidArguments,
  type JsonObject,
  jsonReply,
  type Reply,
  storePlan,
  timeLeft,
  ToolRefused,
} from "@countersign/core"
import * as Effect from "effect/Effect"
import * as FiberSet from "effect/FiberSet"
import { LIMITS } from "./limits.ts"
import type { Answer, Ending } from "./sandbox/messages.ts"
import { runInSandbox } from "./sandbox/Sandbox.ts"
import { fromScript, makeSession, type Session } from "./Session.ts"

/** The owner of each script that runs in this process. */
const running: Array<string> = []

/** Refuses at once, so that no caller ever waits for another's script. */
const takeSlot = (owner: string) =>
  Effect.acquireRelease(
    Effect.suspend(() => {
      const isGreedy = running.filter((other) => other === owner).length >= LIMITS.scriptsPerCaller
      if (!isGreedy && running.length < LIMITS.scripts) return Effect.succeed(running.push(owner))
      const who = isGreedy
        ? `${LIMITS.scriptsPerCaller} of your scripts are`
        : `${LIMITS.scripts} scripts are`
      return new ToolRefused({
        code: "too_many_scripts",
        message: `${who} running, which is the limit. Try again when one has ended.`,
      })
    }),
    () => Effect.sync(() => running.splice(running.indexOf(owner), 1)),
  )

const evaluate = Effect.fnUntraced(function* (
  scope: CallScope,
  code: string,
  session: Session,
  logs: Array<string>,
) {
  yield* takeSlot((yield* actorOf(scope.call.caller)).owner)
  const fork = yield* FiberSet.makeRuntime()
  const answerDefect = (name: string) => (defect: unknown) =>
    Effect.sync((): Answer => {
      scope.observers.onDefect(defect, name)
      return { kind: "fatal", text: `${name}: ${internalError().message}` }
    })
  const sandboxed = runInSandbox(code, {
    onLog: (text) => logs.push(text),
    onCall: (asked, { sendAhead, answer }) =>
      fork(
        Effect.map(Effect.catchDefect(session.answer(asked, sendAhead), answerDefect(asked.name)), answer),
      ),
  })
  // The rest of the call's time is for looking at the plan's targets.
  const ms = Math.min(LIMITS.seconds * 1000, (timeLeft(scope.deadline) * 2) / 3)
  const late: Ending = {
    kind: "failed",
    message: `It ran for over ${Math.round(ms / 100) / 10} s, which is the limit.`,
  }
  return yield* Effect.timeoutOrElse(sandboxed, { duration: ms, orElse: () => Effect.succeed(late) })
}, Effect.scoped)

function failed(
  code: string,
  { message, line }: Extract<Ending, { kind: "failed" }>,
  told: JsonObject,
): ToolRefused {
  const source =
    line &&
    code
      .split(/\r\n|[\n\r]/)
      [line - 1]?.trim()
      .slice(0, 200)
      .toWellFormed()
  return new ToolRefused({
    code: "script_failed",
    message: `The script failed${source ? ` on line ${line}` : ""}, so it made no plan and nothing was changed. ${message.toWellFormed()}`,
    details: { line: source ? line : undefined, source: source || undefined, ...told },
  })
}

const PLANNED =
  "Nothing has been sent. Give the plan's id to apply_plan, which asks the user once for all of it."
const PLANNED_ON_PART =
  "Nothing has been sent. If the plan needs the whole list, run the script again with pages: 50 on that read. Otherwise give its id to apply_plan."
const PART = "For more of a list, add pages: 50 to that read."
const IDLE = "The script made no call and returned nothing. Give the body of the function, not a function."

export const runScript = Effect.fnUntraced(function* (
  args: JsonObject,
): Effect.fn.Return<Reply, ToolRefused> {
  const code = args.code as string
  if (code.length > LIMITS.codeCharacters)
    return yield* invalidArguments([
      { field: "code", problem: `must be at most ${LIMITS.codeCharacters} characters` },
    ])
  const scope = yield* CurrentCall
  const [session, lines] = [makeSession(scope), new Array<string>()]
  const ending = yield* evaluate(scope, code, session, lines)
  const logs = lines.length > 0 ? lines.map((line) => line.toWellFormed()) : undefined
  if (ending.kind === "failed") return yield* failed(code, ending, { logs })
  const result = yield* Effect.mapError(fromScript(ending.text ?? "null"), ({ message }) =>
    failed(code, { kind: "failed", message }, { logs }),
  )

  const { drafts, steps } = session
  const warnings = session.warnings()
  const returns = ending.returns.filter(({ field }) => field.length > 0)
  const plan =
    drafts.length > 0
      ? yield* Effect.mapError(storePlan(scope, { drafts, warnings, returns }, steps), asToolRefused)
      : undefined
  const isPartial = warnings.length > 0
  const isIdle = ending.text === undefined && !logs && session.calls() === 0
  const message = plan
    ? isPartial
      ? PLANNED_ON_PART
      : PLANNED
    : isPartial
      ? PART
      : isIdle
        ? IDLE
        : undefined
  return {
    ...jsonReply({
      plan,
      warnings: isPartial ? warnings : undefined,
      message,
      result,
      logs,
    }),
    howToGet: "Have the script return less.",
  }
})
