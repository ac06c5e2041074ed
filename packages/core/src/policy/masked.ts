// A mask works on bodies. These put through it the other things that a tool's own code shows the model.
import { ToolRefused } from "../errors.ts"
import { isObject, type Json, memberOf } from "../json.ts"
import type { Findings } from "../preview/Findings.ts"
import { type Mask, REDACTED, valueOf } from "../result/Reply.ts"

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
      const isMasked = maskedAt(steps, "", mask) === REDACTED
      return {
        field,
        before: maskedAt(steps, before, mask),
        after: maskedAt(steps, after, mask),
        diff: isMasked ? undefined : diff,
      }
    }),
  }
}

export function maskedRefusal(refusal: ToolRefused, mask: Mask): ToolRefused {
  const { code, message, details } = refusal
  if (!details) return refusal
  // The API's answer is under `body`, and a rule's path may start at either.
  const masked = maskedAt([], { ...details, body: maskedAt([], details.body, mask) }, mask)
  return new ToolRefused({ code, message, details: isObject(masked) ? masked : undefined })
}
