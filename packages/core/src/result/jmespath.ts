import {
  compile,
  getRegisteredFunctions,
  type JSONValue,
  TreeInterpreter,
} from "@jmespath-community/jmespath"
import { isList, isObject, type Json } from "../json.ts"

const MAX_LENGTH = 2000
/** Steps, and members or characters made. Enough to visit the largest answer a few times over. */
const MAX_WORK = 30_000_000
/** Each can make a huge string in one step. */
const REFUSED = new Set(["pad_left", "pad_right", "replace"])

type Interpreter = typeof TreeInterpreter
type Visit = Interpreter["visit"]
type Expression = ReturnType<typeof compile>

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
      if (node.type === "Comparator") spend(sizeOf(this.visit(node.left, value)))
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
  const expression: Expression = compile(source)
  checkFunctions(expression)
  return (value) => meteredInterpreter().search(expression, value as JSONValue) ?? null
}
