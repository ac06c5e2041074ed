import { celEnv, celFunc, type CelInput, CelScalar, parse, plan } from "@bufbuild/cel"
import { strings } from "@bufbuild/cel/ext"
import { InvalidSettings, messageOf } from "../errors.ts"
import { entriesOf, exactDigits, isList, isObject, type Json, type JsonObject } from "../json.ts"
import { didYouMean } from "../suggestions.ts"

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

const environment = celEnv({ funcs: [...strings, sameKind] })

/** The evaluator takes no symbol, so an expression that comes to this one ends in an error. */
const UNKNOWN = Symbol("unknown") as unknown as CelInput

function inputOf(value: Json, isUnknown: (value: Json) => boolean): CelInput {
  if (isUnknown(value)) return UNKNOWN
  if (isList(value)) return value.map((item) => inputOf(item, isUnknown))
  if (isObject(value))
    return new Map(entriesOf(value).map(([key, member]) => [key, inputOf(member, isUnknown)]))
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
  const evaluate = plan(environment, expression)
  return ({ tool, args, caller }, isUnknown = () => false) => {
    const input = (value: Json) => inputOf(value, isUnknown)
    try {
      return evaluate({ tool: input(tool), args: input(args), caller: input(caller) }) !== false
    } catch {
      return true
    }
  }
}
