import * as Effect from "effect/Effect"
import { fieldName, invalidArguments, withFewNames } from "../arguments.ts"
import { type CallScope, judge, notCleared, prepareStep, toolNamed } from "../CallScope.ts"
import { asToolRefused, type Problem, type ToolRefused } from "../errors.ts"
import { isList, isObject, type Json, type JsonObject, memberOf, plainJson, setMember } from "../json.ts"
import { planOf } from "../plan/Plan.ts"
import { TOKEN_ARGUMENT } from "../publish.ts"
import { REDACTED } from "../result/Reply.ts"
import type { Step, Tool } from "../Tool.ts"
import { labelOf, type Link, type StepDraft } from "./Draft.ts"

/** A value from an answer never chooses a header or a media type. */
const LINKABLE = ["path", "query", "body"]

const refuse = (field: string, problem: string) => invalidArguments([{ field, problem }])

/** Whether a real value in a link's place could put the problem right. */
function excusing(links: ReadonlyArray<Link>): (problem: Problem) => boolean {
  let places: ReadonlyArray<string> | undefined
  return ({ field, problem }) => {
    if (/^must be an? (array|list|object)$/.test(problem)) return false
    places ??= links.map(({ at }) => fieldName(at))
    return places.some((place) => place.startsWith(field) && /^[.[]?$/.test(place.charAt(field.length)))
  }
}

/** An application's own schema gives no input until all of it fits, so its arguments are shown as they are. */
const asGiven = (tool: Tool, args: JsonObject): Step => ({
  tool,
  args,
  input: args,
  run: () => notCleared(tool.name, "a value that it needs is not known yet"),
})

const prepareLinked = Effect.fnUntraced(function* (
  scope: CallScope,
  tool: Tool,
  args: JsonObject,
  links: readonly [Link, ...Array<Link>],
): Effect.fn.Return<Step, ToolRefused> {
  const misplaced = tool.endpoint && links.find(({ at }) => !LINKABLE.includes(String(at[0])))
  if (misplaced)
    return yield* refuse(fieldName(misplaced.at), "cannot come from an answer: only path, query and body can")
  if (tool.calls)
    return yield* refuse(
      fieldName(links[0].at),
      `cannot come from an answer, since ${tool.name} works its requests out from it. Call it in a later plan`,
    )
  const excuses = excusing(links)
  const step = yield* Effect.catch(prepareStep(scope, tool, args, excuses), (error) =>
    error._tag === "ToolRefused" && !tool.endpoint && error.problems?.every(excuses)
      ? Effect.succeed(asGiven(tool, args))
      : asToolRefused(error),
  )
  const labels = new Set<Json>(links.map(labelOf))
  const hasKnownTarget = tool.endpoint && links.every(({ at }) => at[0] === "body")
  return {
    ...step,
    isUnknown: (value) => labels.has(value),
    foresee: undefined,
    ...(!hasKnownTarget && { look: undefined, resource: undefined }),
  }
})

/** Validates a draft, and refuses it if a rule does. Nothing is sent. */
export const prepareDraft = Effect.fnUntraced(function* (
  scope: CallScope,
  { name, args: given, links = [] }: StepDraft,
): Effect.fn.Return<Step, ToolRefused> {
  const { [TOKEN_ARGUMENT]: _token, ...args } = yield* withFewNames(given)
  const tool = yield* toolNamed(scope, name)
  if (tool.builtIn || tool.effect === "read")
    return yield* refuse("name", `must be one of the API's writes, and ${tool.name} is not`)
  const [first, ...others] = links
  const step = yield* first
    ? prepareLinked(scope, tool, args, [first, ...others])
    : Effect.mapError(prepareStep(scope, tool, args), asToolRefused)
  const verdict = yield* judge(scope, planOf(step))
  return verdict.kind === "refuse" ? yield* verdict.refusal : step
})

/** Why a value cannot stand in a link's place. */
export function flawOf(value: Json | undefined): string | undefined {
  if (value === undefined || value === null) return "is not in that step's answer"
  if (isList(value) || isObject(value)) return "is not a single value"
  return typeof value === "string" && value.includes(REDACTED) ? "is masked" : undefined
}

/** The arguments with a value in the place of each link. Nothing is copied twice, however many links it holds. */
export function withLinked(
  args: JsonObject,
  links: ReadonlyArray<Link>,
  valueFor: (link: Link) => Json,
): JsonObject {
  const copies = new Set<Json | undefined>()
  function copyOf(holder: Json | undefined): Record<string, Json> {
    const copy = copies.has(holder) ? holder : isList(holder) ? [...holder] : { ...(holder as JsonObject) }
    copies.add(copy)
    return copy as Record<string, Json>
  }
  const linked = copyOf(args)
  for (const link of links) {
    let holder = linked
    for (const step of link.at.slice(0, -1)) {
      const inner = copyOf(memberOf(holder, String(step)))
      setMember(holder, String(step), inner)
      holder = inner
    }
    setMember(holder, String(link.at.at(-1)), plainJson(valueFor(link)))
  }
  return linked
}
