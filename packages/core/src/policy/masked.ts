// A mask works on bodies. These put through it the other things that a tool's own code shows the model.
import { isDeepStrictEqual } from "node:util"
import * as Effect from "effect/Effect"
import { ToolRefused } from "../errors.ts"
import { isObject, type Json, memberOf } from "../json.ts"
import { withoutSecrets } from "../masking/secrets.ts"
import type { Findings } from "../preview/Findings.ts"
import { type Mask, REDACTED, valueOf } from "../result/Reply.ts"
import type { CallContext, Tool, ToolEffect } from "../Tool.ts"
import { atOnce, inSlices } from "../turns.ts"

/** Both of a step's masks as one: the rule's, and the one for secrets. */
export const wholeMask =
  ({ mask, secrecy }: CallContext): Mask =>
  (body) =>
    atOnce(withoutSecrets(mask ? atOnce(mask(body)) : body, secrecy))

/** The writes that a POST would do. Their answer may be the only sight of a new secret, so it stays whole. */
export const mayIssueSecret = (effect: ToolEffect): boolean =>
  effect === "create" || effect === "transition" || effect === "undeclared"

/** For a tool of another server. Its result passes as it is, unless it holds a secret. */
export const maskingAnswers =
  (tool: Tool): Tool["prepare"] =>
  (args, preparing) =>
    Effect.map(tool.prepare(args, preparing), (call) => ({
      ...call,
      run: Effect.fnUntraced(function* (context) {
        const reply = yield* call.run(context)
        if (mayIssueSecret(tool.effect) && !reply.isError) return reply
        const secrecy = { ...context.secrecy, masked: new Set<string>() }
        const body = yield* inSlices(() => withoutSecrets(structuredClone(reply.body), secrecy))
        for (const field of secrecy.masked) context.secrecy.masked.add(field)
        return secrecy.masked.size > 0 ? { ...reply, body, verbatim: undefined } : reply
      }),
    }))

/** Masks a value as it would be masked at this place in an answer. */
function maskedAt(steps: ReadonlyArray<string>, value: Json | undefined, mask: Mask): Json | undefined {
  if (value === undefined) return undefined
  const placed = steps.reduceRight<Json>(
    (inner, step) => (/^\d+$/.test(step) ? [inner] : { [step]: inner }),
    value,
  )
  const masked = valueOf({ body: mask({ kind: "json", value: structuredClone(placed) }) })
  const found = steps.reduce<Json | undefined>(
    (outer, step) => memberOf(outer, /^\d+$/.test(step) ? "0" : step),
    masked,
  )
  return found === undefined ? REDACTED : found
}

export function maskedFindings(findings: Findings, mask: Mask): Findings {
  const { about, current, dryRun, details, changes } = findings
  const [shownAbout, shownCurrent, shownDryRun, shownDetails] = [about, current, dryRun, details].map(
    (part) => maskedAt([], part, mask),
  )
  return {
    ...findings,
    about: isObject(shownAbout) ? shownAbout : undefined,
    current: shownCurrent,
    dryRun: shownDryRun,
    details: shownDetails,
    changes: changes?.map(({ field, before, after, diff }) => {
      const steps = field.split(/[.[\]]+/).filter(Boolean)
      const sides = { before: maskedAt(steps, before, mask), after: maskedAt(steps, after, mask) }
      const isMasked =
        maskedAt(steps, "text", mask) === REDACTED || !isDeepStrictEqual(sides, { before, after })
      return { field, ...sides, diff: isMasked ? undefined : diff }
    }),
  }
}

export function maskedRefusal(refusal: ToolRefused, mask: Mask): ToolRefused {
  const { code, message, details, problems } = refusal
  if (!details) return refusal
  // The API's answer is under `body`, and a rule's path may start at either.
  const masked = maskedAt([], { ...details, body: maskedAt([], details.body, mask) }, mask)
  return new ToolRefused({ code, message, problems, details: isObject(masked) ? masked : undefined })
}
