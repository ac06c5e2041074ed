import {
  compile,
  getRegisteredFunctions,
  type JSONValue,
  TreeInterpreter,
} from "@jmespath-community/jmespath"
import { isList, isLongNumber, isObject, type Json, parseJson, plainJson } from "../json.ts"
import { compare, numberOf, ordered } from "./order.ts"

const MAX_LENGTH = 2000
/** Steps, and members or characters made. Enough to visit the largest answer a few times over. */
const MAX_WORK = 30_000_000
/** Each can make a huge string in one step. */
const REFUSED = new Set(["pad_left", "pad_right", "replace"])
const ORDERING = /^(?:sort|min|max)(_by)?$/
/** A raw string, a quoted name or a JSON literal. */
const QUOTED = /(['"`])(?:\\.|(?!\1)[^\\])*\1/gs

type Interpreter = typeof TreeInterpreter
type Visit = Interpreter["visit"]
type Expression = ReturnType<typeof compile>

const literal = (value: unknown) => ({ type: "Literal", value }) as Expression

/** A long number in a literal becomes its digits, as it is in the data, before the library can round it. */
const withExactLiterals = (source: string): string =>
  source.replace(QUOTED, (quoted) =>
    quoted.startsWith("`") && !quoted.includes("\\`")
      ? `\`${JSON.stringify(plainJson(parseJson(quoted.slice(1, -1))))}\``
      : quoted,
  )

function checkFunctions(node: unknown): void {
  if (isList(node)) return node.forEach(checkFunctions)
  if (!isObject(node) || node.type === "Literal") return
  if (node.type === "Function" && typeof node.name === "string") {
    if (REFUSED.has(node.name) || !getRegisteredFunctions().includes(node.name)) {
      throw new Error(`there is no function ${node.name}()`)
    }
  }
  Object.values(node).forEach(checkFunctions)
}

/** The library's interpreter, but one that stops, since `[@, @] | [@, @] | …` doubles its value at each step. */
function meteredInterpreter(): Interpreter {
  const sizes = new WeakMap<object, number>()
  let work = 0
  const spend = (amount: number) => {
    work += amount
    if (work > MAX_WORK) throw new Error("the expression takes too much work")
  }
  const sizeOf = (value: unknown): number => {
    if (typeof value !== "object" || value === null)
      return typeof value === "string" ? 1 + (value.length >> 3) : 1
    const size =
      sizes.get(value) ?? Object.values(value).reduce<number>((sum, member) => sum + sizeOf(member), 1)
    sizes.set(value, size)
    return size
  }
  const Base = TreeInterpreter.constructor as new () => Interpreter
  class Metered extends Base {
    override visit(...[node, value]: Parameters<Visit>): ReturnType<Visit> {
      if (node.type === "Comparator") {
        const [left, right] = [this.visit(node.left, value), this.visit(node.right, value)]
        spend(5 + sizeOf(left))
        const [a, b] = node.name === "EQ" || node.name === "NE" ? [] : [numberOf(left), numberOf(right)]
        const [first, second] = a === undefined || b === undefined ? [left, right] : [compare(a, b), 0]
        return super.visit({ ...node, left: literal(first), right: literal(second) }, value)
      }
      const result =
        node.type === "Function" ? this.call(node.name, node.children, value) : super.visit(node, value)
      const builds = node.type.startsWith("MultiSelect") || node.type === "Function" || node.type === "Slice"
      spend(builds ? sizeOf(result) : 5 + (Array.isArray(result) ? result.length : 0))
      // A field named like a member of Object.prototype is not in the data.
      return typeof result === "function" || result === Object.prototype ? null : result
    }
    /** A function may walk all that it is given, and `join` repeats its glue before its result can be measured. */
    call(name: string, operands: ReadonlyArray<Expression>, value: Parameters<Visit>[1]): JSONValue {
      const args = operands.map((operand) => this.visit(operand, value))
      if (name !== "length") spend(sizeOf(args))
      if (name === "join" && Array.isArray(args[1])) spend(sizeOf(args[0]) * args[1].length)
      const [subject, key] = args
      if (name === "to_number" && typeof subject === "string" && isLongNumber(subject)) return subject
      const [orders, by] = ORDERING.exec(name) ?? []
      if (
        orders &&
        Array.isArray(subject) &&
        (by ? operands[1]?.type === "ExpressionReference" : !operands[1])
      )
        return ordered(
          name,
          subject,
          by ? subject.map((item) => this.visit(key as Expression, item)) : subject,
        )
      return this.runtime.callFunction(name, args)
    }
    override withScope(scope: Parameters<Interpreter["withScope"]>[0]) {
      return Object.setPrototypeOf(super.withScope(scope), Metered.prototype)
    }
  }
  return new Metered()
}

/** Throws when the expression cannot be used, and so does the function that it gives. */
export function compileExpression(source: string): (value: Json) => Json {
  if (source.length > MAX_LENGTH) throw new Error(`it is longer than ${MAX_LENGTH} characters`)
  const expression: Expression = compile(withExactLiterals(source))
  checkFunctions(expression)
  return (value) => meteredInterpreter().search(expression, value as JSONValue) ?? null
}
