import { InvalidSettings } from "../errors.ts"
import { keptWith } from "../memo.ts"
import { anyOneOf, isDestructive, type Tool, type TOOL_EFFECTS } from "../Tool.ts"
import { type Approvers, valuesOf } from "./Approvers.ts"
import type { ConfirmSetting } from "./Level.ts"
import { type Matchable, matcherFor, matching, type Pattern, textOfPattern } from "./Pattern.ts"

/** What the operator says of the tools that match, wherever they came from. */
export interface ToolRule {
  readonly match: Pattern | ReadonlyArray<Pattern>
  /** Where the rule was written, for an error. */
  readonly at?: string | undefined
  /** Set on a rule that was written under one of several APIs, for whose tools alone it holds. */
  readonly api?: string | undefined
  readonly effect?: (typeof TOOL_EFFECTS)[number] | undefined
  readonly description?: string | undefined
  /** Any one is enough. An empty list admits every caller. */
  readonly permissions?: ReadonlyArray<string> | undefined
  readonly confirm?: ConfirmSetting | undefined
  /** One of these people, who is not the caller, must approve on the page. */
  readonly approvers?: Approvers | undefined
  /** CEL over `tool`, `args` and `caller`. The rule then holds only for such calls, and can only tighten. */
  readonly when?: string | undefined
  readonly deny?: boolean | undefined
  /** JSONPath expressions for what the model may not see of an answer. */
  readonly redact?: ReadonlyArray<string> | undefined
  /** JSONPath expressions for what is not masked, although it looks secret. */
  readonly reveal?: ReadonlyArray<string> | undefined
}

export interface Curation<Rule extends ToolRule = ToolRule> {
  /** Here a path also stands for every path below it. */
  readonly include?: ReadonlyArray<Pattern> | undefined
  /** Not these tools. */
  readonly exclude?: ReadonlyArray<Pattern> | undefined
  /** Only tools that read. */
  readonly readOnly?: boolean | undefined
  /** Applied in order. */
  readonly rules?: ReadonlyArray<Rule> | undefined
  /** Applied first, and to other APIs too, so they may match none of these tools. */
  readonly sharedRules?: ReadonlyArray<ToolRule> | undefined
  /** There are more tools, which are not known until they are called, so a rule may match none of these. */
  readonly hasUnseenTools?: boolean | undefined
}

/** A tool of any kind, before it is made. */
export type Curatable = Matchable & Pick<Tool, "effect">

export const placeOfRule = ({ at }: ToolRule, index: number): string => at ?? `rule ${index + 1}`

const matchersOf = keptWith(({ match }: ToolRule) => [match].flat().map((pattern) => matcherFor(pattern)))

export const rulesFor = <Rule extends ToolRule>(tool: Matchable, rules: ReadonlyArray<Rule>): Array<Rule> =>
  rules.filter(
    (rule) =>
      (!rule.api || rule.api === tool.endpoint?.api) && matchersOf(rule).some((matches) => matches(tool)),
  )

/** What these rules, which match a tool, say that it is. The last word on each point holds. */
export function correctionsBy(
  rules: ReadonlyArray<ToolRule>,
): Partial<Pick<Tool, "effect" | "description" | "permissions">> {
  const corrections = rules.map(({ effect, description, permissions }) => ({
    ...(effect && { effect }),
    ...(description !== undefined && { description }),
    ...(permissions && { permissions: [anyOneOf(permissions)] }),
  }))
  return Object.assign({}, ...corrections)
}

/** What makes a rule useless or misleading, whichever tools there are. */
export function problemWithRule({
  match: _match,
  at: _at,
  api: _api,
  when,
  ...says
}: ToolRule): string | undefined {
  const keys = Object.entries(says).flatMap(([key, value]) =>
    value === undefined || value === false ? [] : [key],
  )
  if (keys.length === 0)
    return "it changes nothing. Say what holds for these tools, such as confirm: ask or deny: true"
  if (says.deny && (says.confirm || says.approvers))
    return `it has both deny and ${says.confirm ? "confirm" : "approvers"}, and a call that is denied is never confirmed`
  if (says.approvers && says.confirm && says.confirm !== "approval")
    return `approvers decide on the page, so confirm: ${says.confirm} cannot hold. Leave it out`
  const claims = says.approvers && valuesOf(says.approvers)
  if (claims?.length === 0 || claims?.some(([, values]) => values.length === 0 || values.includes("")))
    return "approvers needs a claim, and a value for each, such as approvers: {groups: [ops]}"
  const unconditional =
    when === undefined ? [] : keys.filter((key) => !["deny", "confirm", "approvers"].includes(key))
  return unconditional.length > 0
    ? `when goes only with confirm, approvers or deny. Move ${unconditional.join(" and ")} to a rule of its own`
    : undefined
}

const plainlyWrites = ({ endpoint, effect }: Curatable): boolean =>
  endpoint ? /^(PUT|PATCH|DELETE)$/.test(endpoint.method) : isDestructive(effect) && effect !== "undeclared"

/** A read is neither confirmed nor audited, so a plain write becomes one only by a pattern for it alone. */
function checkMadeRead(tool: Curatable, all: ReadonlyArray<Curatable>, rules: ReadonlyArray<ToolRule>): void {
  const rule = rulesFor(tool, rules).findLast(({ effect }) => effect)
  if (rule?.effect !== "read") return
  const patterns = [rule.match].flat().filter((pattern) => matcherFor(pattern)(tool))
  const isForItAlone = (pattern: Pattern) =>
    !textOfPattern(pattern).includes("*") && all.filter(matcherFor(pattern)).length === 1
  if (patterns.some(isForItAlone)) return
  const what = tool.endpoint
    ? `${tool.endpoint.method} ${tool.endpoint.path}`
    : `whose effect is ${tool.effect}`
  throw new InvalidSettings({
    message: `${placeOfRule(rule, rules.indexOf(rule))}: "${patterns.map(textOfPattern).join('", "')}" would make ${tool.name} (${what}) a read. Narrow the pattern, or name that tool if it really only reads.`,
  })
}

/** The tools that remain. Throws `InvalidSettings` for a pattern or a rule that cannot be meant. */
export function curate<A extends Curatable>(all: ReadonlyArray<A>, curation: Curation): Array<A> {
  const { include = [], exclude = [], readOnly, rules: own = [], sharedRules = [], hasUnseenTools } = curation
  const rules = [...sharedRules, ...own]
  for (const [index, rule] of own.entries())
    if (!hasUnseenTools) matching(all, [rule.match].flat(), placeOfRule(rule, index))
  const [included, excluded] = [
    matching(all, include, "include", true),
    matching(all, exclude, "exclude", true),
  ]
  const onEffect = rules.filter(({ effect }) => effect)
  const effectOf = (tool: A) => correctionsBy(rulesFor(tool, onEffect)).effect ?? tool.effect
  const remaining = all.filter(
    (tool) =>
      (include.length === 0 || included.has(tool)) &&
      !excluded.has(tool) &&
      (!readOnly || effectOf(tool) === "read"),
  )
  if (onEffect.length > 0) for (const tool of remaining.filter(plainlyWrites)) checkMadeRead(tool, all, rules)
  return remaining
}
