import {
  celEnv,
  celFunc,
  type CelInput,
  celMap,
  celMethod,
  CelScalar,
  isCelList,
  isCelMap,
  parse,
  plan,
} from "@bufbuild/cel"
import { strings } from "@bufbuild/cel/ext"
import { RE2JS } from "@bufbuild/re2"
import { InvalidSettings, messageOf } from "../errors.ts"
import { exactDigits, isList, isObject, type Json, type JsonObject } from "../json.ts"
import { keptByName } from "../memo.ts"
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

const { DYN, INT, STRING } = CelScalar

const SAME_KIND = "_same_kind"

const kindOf = (value: unknown) => (typeof value === "bigint" ? "number" : typeof value)

/** CEL finds `1 == "1"` plainly false, so a slip of quotes would switch a rule off. This makes it an error. */
const sameKind = celFunc(SAME_KIND, [DYN, DYN], DYN, (value, constant) => {
  if (typeof value !== "object" && typeof constant !== "object" && kindOf(value) !== kindOf(constant))
    throw new Error("A value is compared with a constant of another type.")
  return value
})

/** In values read and rounds of loops, and not in time, so that the same call always gets the same verdict. */
const MOST_WORK = 150_000
const WORK_PER_ROUND = 2
/** How many characters of a text count as one value, for a function that only scans it and for any other. */
const CHARACTERS_PER_VALUE = { scanned: 64, other: 8 }
const SCANS = /^(size|contains|startsWith|endsWith)$/

/** Of the running condition. The evaluator never pauses, so there is only one. */
let work = 0

function countWork(amount = 1): void {
  if ((work += amount) > MOST_WORK) throw new Error("The condition takes too much work.")
}

const COUNTED = "_counted"

const counted = celFunc(COUNTED, [DYN, INT], DYN, (value, charactersPerValue) => {
  countWork(typeof value === "string" ? 1 + value.length / Number(charactersPerValue) : 1)
  return value
})

const LOOPED = "_looped"

/** A loop first reads all of its items, so one that could never end within the budget is not begun. */
const looped = celFunc(LOOPED, [DYN], DYN, (items) => {
  if (isCelList(items) || isCelMap(items)) countWork(WORK_PER_ROUND * items.size)
  return items
})

/** The library's own copies the whole text for each match, which takes over a minute for a megabyte. */
function replace(this: string, from: string, to: string, most = -1n): string {
  let left = most < 0n ? Infinity : Number(most)
  return this.replaceAll(from, (match) => {
    countWork(to.length / CHARACTERS_PER_VALUE.other)
    return left-- > 0 ? to : match
  })
}

const replacements = [
  celMethod("replace", STRING, [STRING, STRING], STRING, replace),
  celMethod("replace", STRING, [STRING, STRING, INT], STRING, replace),
]

// By itself the evaluator compiles a pattern anew for each item.
const re2 = { compile: keptByName((pattern) => RE2JS.compile(pattern)) }

const environment = celEnv({ funcs: [...strings, ...replacements, sameKind, counted, looped], re2 })

/** The evaluator takes no symbol, so an expression that comes to this one ends in an error. */
const UNKNOWN = Symbol("unknown") as unknown as CelInput

/** The library's map takes a key whose value is null for absent, so a null would clear a field past `has` and `in`. */
const mapOf = (members: LazyMap<CelInput>): CelInput =>
  Object.assign(celMap(members), { has: (key: string) => members.has(key) })

/** A member is converted when it is read, so a condition on one field of a huge body costs little. */
function inputOf(value: Json, isUnknown: (value: Json) => boolean): CelInput {
  countWork()
  if (isUnknown(value)) return UNKNOWN
  const convert = (member: Json) => inputOf(member, isUnknown)
  if (isList(value)) return lazyList(value, convert)
  if (isObject(value)) return mapOf(new LazyMap(value, convert))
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

/** `call` is CEL whose first argument stands for `inner`. */
function wrapped(inner: Expression, call: string): Expression {
  const { expr } = parse(call)
  if (expr.exprKind.case === "callExpr") expr.exprKind.value.args[0] = inner
  return expr
}

/** Makes each loop count its rounds, and each function its texts. */
function meter(node: unknown): void {
  if (typeof node !== "object" || node === null) return
  for (const inner of Object.values(node)) meter(inner)
  const kind = (node as Partial<Expression>).exprKind
  if (kind?.case === "comprehensionExpr")
    kind.value.iterRange &&= wrapped(kind.value.iterRange, `${LOOPED}(0)`)
  if (kind?.case !== "callExpr" || !/^[a-z]/.test(kind.value.function)) return
  const rate = CHARACTERS_PER_VALUE[SCANS.test(kind.value.function) ? "scanned" : "other"]
  kind.value.target &&= wrapped(kind.value.target, `${COUNTED}(0, ${rate})`)
  kind.value.args = kind.value.args.map((arg) => wrapped(arg, `${COUNTED}(0, ${rate})`))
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
  meter(expression.expr)
  const evaluate = plan(environment, expression)
  return ({ tool, args, caller }, isUnknown = () => false) => {
    const input = (value: Json) => inputOf(value, isUnknown)
    const { stackTraceLimit } = Error
    // The evaluator makes an error for each item that lacks a field, and a stack is most of its cost.
    Error.stackTraceLimit = 0
    work = 0
    try {
      return evaluate({ tool: input(tool), args: input(args), caller: input(caller) }) !== false
    } catch {
      return true
    } finally {
      Error.stackTraceLimit = stackTraceLimit
    }
  }
}
