import { celEnv, celFunc, type CelInput, celMap, CelScalar, parse, plan } from "@bufbuild/cel"
import { strings } from "@bufbuild/cel/ext"
import { InvalidSettings, messageOf } from "../errors.ts"
import { exactDigits, isList, isObject, type Json, type JsonObject } from "../json.ts"
import { didYouMean } from "../suggestions.ts"
import { lazyList, LazyMap } from "./lazyViews.ts"

/** What a condition may speak of. */
export type Subject = Readonly<Record<"tool" | "args" | "caller", JsonObject>>

/** `isUnknown` marks the values that are not known yet. */
export type Condition = (subject: Subject, isUnknown?: (value: Json) => boolean) => boolean

type Expression = ReturnType<typeof parse>["expr"]

const VARIABLES = ["tool", "args", "caller"]
const TYPES = ["bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint"]
/** The evaluator handles these itself, so its table of functions lacks them. */
const BUILT_IN = /^(dyn$|[_@])/

const SAME_KIND = "_same_kind"

const kindOf = (value: unknown) => (typeof value === "bigint" ? "number" : typeof value)

/** CEL finds `1 == "1"` plainly false, so a slip of quotes would switch a rule off. This makes it an error. */
const sameKind = celFunc(SAME_KIND, [CelScalar.DYN, CelScalar.DYN], CelScalar.DYN, (value, constant) => {
  if (typeof value !== "object" && typeof constant !== "object" && kindOf(value) !== kindOf(constant))
    throw new Error("A value is compared with a constant of another type.")
  return value
})

const MOST_MS = 50
/** A function on a text cannot be stopped. */
const LONGEST_TEXT = 500_000
/** The clock is read only after so many values and rounds, so that a pause of the system fails no ordinary condition. */
const UNTIMED_WORK = 2000

/** Of the running condition. The evaluator never pauses, so there is only one. */
const running = { work: 0, endsAt: 0 }

function countWork(): void {
  if (++running.work >= UNTIMED_WORK && performance.now() > running.endsAt)
    throw new Error("The condition takes too long.")
}

const NEXT_ROUND = "_next_round"

const nextRound = celFunc(NEXT_ROUND, [CelScalar.DYN], CelScalar.DYN, (goesOn) => {
  countWork()
  return goesOn
})

const environment = celEnv({ funcs: [...strings, sameKind, nextRound] })

/** The evaluator takes no symbol, so an expression that comes to this one ends in an error. */
const UNKNOWN = Symbol("unknown") as unknown as CelInput

/** A member is converted when it is read, so a condition on one field of a huge body costs little. */
function inputOf(value: Json, isUnknown: (value: Json) => boolean): CelInput {
  countWork()
  if (isUnknown(value) || (typeof value === "string" && value.length > LONGEST_TEXT)) return UNKNOWN
  const convert = (member: Json) => inputOf(member, isUnknown)
  if (isList(value)) return lazyList(value, convert)
  if (isObject(value)) return celMap(new LazyMap(value, convert))
  const digits = typeof value === "string" ? exactDigits(value) : undefined
  if (digits === undefined) return value
  return /^-?\d+$/.test(digits) ? BigInt(digits) : Number(digits)
}

/** An error counts as true, so a misspelt name would otherwise hold for every call without a word. */
function unknownNames(expression: Expression | undefined, known: ReadonlyArray<string>): Array<string> {
  const within = (parts: ReadonlyArray<Expression | undefined>, ...bound: Array<string>) =>
    parts.flatMap((part) => unknownNames(part, [...known, ...bound]))
  const kind = expression?.exprKind
  switch (kind?.case) {
    case "identExpr": {
      const { name } = kind.value
      return known.includes(name)
        ? []
        : [`${name} is not one of ${VARIABLES.join(", ")}.${didYouMean(name, VARIABLES)}`]
    }
    case "selectExpr":
      return within([kind.value.operand])
    case "callExpr": {
      const { function: name, target, args } = kind.value
      const exists = BUILT_IN.test(name) || environment.funcs.find(name) !== undefined
      return [...(exists ? [] : [`CEL has no function ${name}.`]), ...within([target, ...args])]
    }
    case "listExpr":
      return within(kind.value.elements)
    case "structExpr":
      return within(kind.value.entries.map(({ value }) => value))
    case "comprehensionExpr": {
      const { iterRange, loopStep, iterVar, iterVar2, accuVar } = kind.value
      return [...within([iterRange]), ...within([loopStep], iterVar, iterVar2, accuVar)]
    }
    default:
      return []
  }
}

/** Makes each loop count its rounds. */
function meterLoops(node: unknown): void {
  if (typeof node !== "object" || node === null) return
  for (const inner of Object.values(node)) meterLoops(inner)
  const kind = (node as Partial<Expression>).exprKind
  if (kind?.case !== "comprehensionExpr" || !kind.value.loopCondition) return
  const call = parse(`${NEXT_ROUND}(0)`).expr
  if (call.exprKind.case === "callExpr") call.exprKind.value.args = [kind.value.loopCondition]
  kind.value.loopCondition = call
}

/** Puts `sameKind` around each value that is compared with a constant, or looked for in a list of them. */
function guardComparisons(node: unknown): void {
  if (typeof node !== "object" || node === null) return
  for (const inner of Object.values(node)) guardComparisons(inner)
  const kind = (node as Partial<Expression>).exprKind
  if (kind?.case !== "callExpr" || !["_==_", "_!=_", "@in"].includes(kind.value.function)) return
  const { args } = kind.value
  const constants = args.map((arg) =>
    arg.exprKind.case === "listExpr" && kind.value.function === "@in" ? arg.exprKind.value.elements[0] : arg,
  )
  const at = constants.findLastIndex((one) => one?.exprKind.case === "constExpr")
  const [value, constant] = [args[1 - at], constants[at]]
  if (!value || !constant || (kind.value.function === "@in" && at === 0)) return
  args[1 - at] = {
    ...value,
    exprKind: { case: "callExpr", value: { ...kind.value, function: SAME_KIND, args: [value, constant] } },
  }
}

function parsed(source: string, at: string) {
  try {
    return parse(source)
  } catch (error) {
    throw new InvalidSettings({
      message: `${at}: when is not CEL, such as args.body.amount > 500.0: ${messageOf(error)}`,
    })
  }
}

/** A condition only tightens, so whatever is not a plain false counts as true. Throws `InvalidSettings`. */
export function compileCondition(source: string, at: string): Condition {
  const expression = parsed(source, at)
  const [problem] = unknownNames(expression.expr, [...VARIABLES, ...TYPES])
  if (problem) throw new InvalidSettings({ message: `${at}: in when, ${problem}` })
  guardComparisons(expression.expr)
  meterLoops(expression.expr)
  const evaluate = plan(environment, expression)
  return ({ tool, args, caller }, isUnknown = () => false) => {
    const input = (value: Json) => inputOf(value, isUnknown)
    Object.assign(running, { work: 0, endsAt: performance.now() + MOST_MS })
    try {
      return evaluate({ tool: input(tool), args: input(args), caller: input(caller) }) !== false
    } catch {
      return true
    }
  }
}
