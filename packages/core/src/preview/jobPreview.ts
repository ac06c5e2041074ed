import { urlWithoutQuery } from "../ApiRequest.ts"
import { fieldName } from "../arguments.ts"
import type { Job, StepDraft } from "../job/Draft.ts"
import { isList, isObject, type JsonObject } from "../json.ts"
import { keysOf } from "../parseInSteps.ts"
import { planOf, positionsWithin } from "../plan/Plan.ts"
import type { Step } from "../Tool.ts"
import { someInSteps, type Steps } from "../turns.ts"
import { walk } from "../walk.ts"
import { changeLine } from "./groups.ts"
import { headlineOf, type Preview, type StepPreview } from "./Preview.ts"
import { clipped, shortened } from "./visible.ts"

/** A composed tool is one step of a job, and shows the requests that it will send as its own. */
function folded(own: StepPreview, inner: ReadonlyArray<StepPreview>): StepPreview {
  if (inner.length === 0) return own
  const told = inner.map((step) => {
    const changes = step.changes.map((row) => changeLine(row, step.changesAre, 60)).join(", ")
    return clipped(`Sends: ${headlineOf(step)}${changes && ` (${changes})`}`, 600)
  })
  return {
    ...own,
    target: own.target ?? inner[0]?.target,
    warnings: [...own.warnings, ...inner.flatMap(({ warnings }) => warnings)],
    notes: [...own.notes, ...told],
    mayLose: [...own.mayLose, ...inner.flatMap(({ mayLose }) => mayLose)],
    effect: inner.some(({ effect }) => effect === "deletes") ? "deletes" : own.effect,
    canBeUndone: inner.every(({ canBeUndone }) => canBeUndone),
    blocks: [...own.blocks, ...inner.flatMap(({ blocks }) => blocks)],
  }
}

const dependenciesOf = ({ links = [] }: StepDraft): Array<string> =>
  links.map(({ at, step, field }) =>
    clipped(`Depends on step ${step}: ${fieldName(at)} will be the ${fieldName(field)} in its answer.`, 300),
  )

const NAME = /(^|_)name$/

/** Adds the texts that may name something else: all but those in lists, and the body's own names. */
const addNamed = (args: JsonObject, named: Set<string>): Steps<void> =>
  walk(args, ({ value, step, outer }, depth) => {
    const isOwnName = depth === 2 && outer?.step === "body" && NAME.test(String(step))
    if (isList(value) || isOwnName) return "skip"
    if (typeof value === "string" && !(depth === 1 && step === "body")) named.add(value)
    return undefined
  })

/**
 * The steps that make a thing which a later step names, and may so change, as a commit changes its branch. What is
 * no longer as it was made is not deleted.
 */
function* builtUpon(drafts: ReadonlyArray<StepDraft>, steps: ReadonlyArray<Step>): Steps<Set<number>> {
  const [named, found] = [new Set<string>(), new Set<number>()]
  for (const [index, { args }] of [...drafts.entries()].reverse()) {
    const body = steps[index]?.request?.method === "POST" && isObject(args.body) ? args.body : {}
    const isNamedLater = (field: string) => NAME.test(field) && named.has(body[field] as string)
    if (yield* someInSteps(keysOf(body), isNamedLater)) found.add(index)
    yield* addNamed(args, named)
    yield
  }
  return found
}

/** The steps of a job, from the preview of each place in its plan. */
export function* jobPreview(
  called: Step,
  { drafts, warnings = [] }: Job,
  previews: ReadonlyArray<StepPreview>,
): Steps<Pick<Preview, "warnings" | "steps">> {
  const lastWriters = new Map<string | undefined, number>()
  const bases = yield* builtUpon(drafts, called.steps ?? [])
  const steps = positionsWithin(called).flatMap(({ step, position }, index): Array<StepPreview> => {
    const positions = planOf(step).map((_, offset) => position + offset)
    const [[own, ...inner], draft] = [previews.slice(position, position + positions.length), drafts[index]]
    if (!own || !draft) return []
    const [whole, earlier] = [folded(own, inner), step.resource && lastWriters.get(step.resource)]
    if (step.request) lastWriters.set(urlWithoutQuery(step.request), index + 1)
    const follows = earlier
      ? [`Step ${earlier} changes the same thing first. This shows it as it is now.`]
      : []
    const isUnseen = step.isUnknown && step.tool.undo && !step.look && whole.effect === "writes"
    const isUndoInDoubt = Boolean(isUnseen) || (whole.canBeUndone && bases.has(index))
    return [
      {
        ...whole,
        ...(isUndoInDoubt && { isUndoInDoubt, canBeUndone: false }),
        number: index + 1,
        positions,
        warnings: [...(draft.warnings ?? []).map((warning) => shortened(warning, 600)), ...whole.warnings],
        notes: [...dependenciesOf(draft), ...follows, ...whole.notes],
      },
    ]
  })
  return { warnings: warnings.map((warning) => shortened(warning, 600)), steps }
}
