import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { Caller } from "../Caller.ts"
import { checked, type InsufficientScope, InvalidSettings, ToolRefused } from "../errors.ts"
import type { Reveal } from "../masking/secrets.ts"
import { keptWith } from "../memo.ts"
import type { Redaction } from "../result/Reply.ts"
import { Scopes } from "../Scopes.ts"
import { Settings } from "../Settings.ts"
import { isDestructive, type Step, type Tool } from "../Tool.ts"
import { type Approvers, distinct } from "./Approvers.ts"
import type { Condition, Subject } from "./condition.ts"
import { type ConfirmSetting, stricter } from "./Level.ts"
import { maskingAnswers } from "./masked.ts"
import { correctionsBy, placeOfRule, problemWithRule, rulesFor, type ToolRule } from "./Rule.ts"
import { uncheckedRefusal } from "./unchecked.ts"

export type Verdict =
  | { readonly kind: "run" }
  | {
      readonly kind: "confirm"
      readonly level: ConfirmSetting
      readonly approvers: ReadonlyArray<Approvers>
      /** Where the rules were written that ask for it. */
      readonly rules: ReadonlyArray<string>
    }
  | { readonly kind: "refuse"; readonly refusal: ToolRefused }

const RUN: Verdict = { kind: "run" }

const rulesOf = (tool: Tool, rules: ReadonlyArray<ToolRule>) => (tool.builtIn ? [] : rulesFor(tool, rules))

/** Whether a call of this tool must be confirmed, as far as that can be said without its arguments. */
export function whenConfirmed(tool: Tool, rules: ReadonlyArray<ToolRule>): NonNullable<Tool["confirmed"]> {
  const confirming = rulesOf(tool, rules).filter(({ confirm, approvers }) => confirm ?? approvers)
  if (isDestructive(tool.effect) || tool.confirm || confirming.some(({ when }) => when === undefined))
    return "always"
  const mayPlanMore =
    tool.effect !== "read" && tool.calls?.some((called) => whenConfirmed(called, rules) !== "never")
  return confirming.length > 0 || mayPlanMore ? "sometimes" : "never"
}

/** Whether a person or a condition may come to look at this tool's arguments. */
export const isWatched = (tool: Tool, rules: ReadonlyArray<ToolRule>): boolean =>
  whenConfirmed(tool, rules) !== "never" || rulesOf(tool, rules).some(({ when }) => when !== undefined)

const denial = ({ name }: Tool, { when }: ToolRule, rule: string) =>
  new ToolRefused({
    rule,
    code: "denied",
    message: `A rule of the operator denies ${name}${when === undefined ? "" : ` when ${when.trim()}, or when that cannot be checked`}. Nothing was sent. Do not look for another way: tell the user.`,
  })

const subjectOf = (
  { tool: { name, effect, endpoint }, args }: Step,
  { person, scopes }: Caller,
): Subject => ({
  tool: {
    name,
    effect,
    api: endpoint?.api ?? "",
    method: endpoint?.method ?? "",
    path: endpoint?.path ?? "",
    tags: endpoint?.tags ?? [],
  },
  args,
  caller: { ...person, scopes: scopes && [...scopes] },
})

/** Both are slow to load, and few servers have a rule that needs them. */
const compilersFor = (rules: ReadonlyArray<ToolRule>) =>
  Effect.promise(async () => ({
    condition: rules.some(({ when }) => when !== undefined)
      ? (await import("./condition.ts")).compileCondition
      : undefined,
    paths: rules.some(({ redact, reveal }) => redact ?? reveal) ? await import("./redact.ts") : undefined,
  }))

const make = Effect.fnUntraced(function* (rules: ReadonlyArray<ToolRule>) {
  const [scopes, settings, compile] = [yield* Scopes, yield* Settings, yield* compilersFor(rules)]
  const conditions = new Map<ToolRule, Condition | undefined>()
  yield* checked(() => {
    for (const [index, rule] of rules.entries()) {
      const [at, problem] = [placeOfRule(rule, index), problemWithRule(rule)]
      if (problem) throw new InvalidSettings({ message: `${at}: ${problem}.` })
      if (rule.redact) compile.paths?.compileRedaction(rule.redact, at)
      if (rule.reveal) compile.paths?.compileReveal(rule.reveal, at)
      if (rule.when !== undefined) conditions.set(rule, compile.condition?.(rule.when, at))
    }
  })

  const placeOf = (rule: ToolRule) => placeOfRule(rule, rules.indexOf(rule))

  /** What holds for a tool whatever the call, worked out once. */
  const termsOf = keptWith((tool: Tool) => {
    const own = rulesOf(tool, rules)
    const always = own.filter(({ when }) => when === undefined)
    const chooser = always.findLast(({ confirm }) => confirm)
    const chosen = chooser?.confirm ?? tool.confirm
    const redacted = own.flatMap(({ redact = [] }) => redact)
    return {
      denier: always.find(({ deny }) => deny),
      level: chosen ?? (isDestructive(tool.effect) ? settings.confirm : undefined),
      asking: always.filter((rule) => rule === chooser || rule.approvers),
      conditional: own.filter(({ when }) => when !== undefined),
      mask: redacted.length > 0 ? compile.paths?.compileRedaction(redacted) : undefined,
      revealed: compile.paths?.compileReveal(own.flatMap(({ reveal = [] }) => reveal)) ?? [],
    }
  })

  /** A plan's steps are judged as they come, with pauses between them, and then again all at once. A step has one caller. */
  const findingsOf = keptWith<Step, Map<ToolRule, boolean>>(() => new Map())

  function holds(rule: ToolRule, step: Step, caller: Caller): boolean {
    const findings = findingsOf(step)
    const found =
      findings.get(rule) ?? conditions.get(rule)?.(subjectOf(step, caller), step.isUnknown) !== false
    findings.set(rule, found)
    return found
  }

  function judge(steps: ReadonlyArray<Step>, caller: Caller): Verdict {
    let level: ConfirmSetting | undefined
    const asking: Array<ToolRule> = []
    const approvers: Array<Approvers> = []
    for (const step of steps) {
      const terms = termsOf(step.tool)
      level = stricter(level, stricter(terms.level, step.atLeast))
      asking.push(...terms.asking)
      if (step.approvers) approvers.push(...step.approvers)
      for (const rule of terms.conditional) {
        const refusal = uncheckedRefusal(step, rule.when)
        if (refusal) return { kind: "refuse", refusal }
        if (!holds(rule, step, caller)) continue
        if (rule.deny) return { kind: "refuse", refusal: denial(step.tool, rule, placeOf(rule)) }
        level = stricter(level, rule.confirm)
        asking.push(rule)
      }
    }
    for (const rule of asking) if (rule.approvers) approvers.push(rule.approvers)
    if (approvers.length > 0) level = "approval"
    if (!level) return RUN
    return {
      kind: "confirm",
      level,
      approvers: distinct(approvers),
      rules: [...new Set(asking)].map(placeOf),
    }
  }

  return Policy.of({
    judge,
    refusal(tool, caller) {
      const { denier } = termsOf(tool)
      return denier ? denial(tool, denier, placeOf(denier)) : scopes.refusal(tool, caller)
    },
    adopt(tool) {
      const own = rulesOf(tool, rules)
      if (own.length === 0 && !isDestructive(tool.effect)) return undefined
      const corrected = { ...tool, ...correctionsBy(own) }
      return { ...corrected, confirmed: whenConfirmed(corrected, rules), prepare: maskingAnswers(corrected) }
    },
    maskOf: ({ tool }) => termsOf(tool).mask,
    revealedOf: ({ tool }) => termsOf(tool).revealed,
  })
})

/** The one place that decides whether a step may run, who must agree, and what the model may see of its answer. */
export class Policy extends Context.Service<
  Policy,
  {
    /** Why this caller may not use this tool at all. It is asked before the arguments are looked at. */
    refusal(tool: Tool, caller: Caller): ToolRefused | InsufficientScope | undefined
    /** The strictest verdict of these steps. */
    judge(steps: ReadonlyArray<Step>, caller: Caller): Verdict
    /** A tool from outside the catalog as the rules correct it. Nothing if it needs no yes, and no rule matches it. */
    readonly adopt: (tool: Tool) => Tool | undefined
    maskOf(step: Pick<Step, "tool">): Redaction | undefined
    /** What the rules show of a tool's answers although it looks secret. */
    revealedOf(step: Pick<Step, "tool">): ReadonlyArray<Reveal>
  }
>()("countersign/Policy") {
  static readonly layer = (
    rules: ReadonlyArray<ToolRule> = [],
  ): Layer.Layer<Policy, InvalidSettings, Scopes> => Layer.effect(Policy, make(rules))
}
