import { type compile, type JSONValue, TreeInterpreter } from "@jmespath-community/jmespath"
import { isList, isLongNumber, isObject } from "../json.ts"
import { keysOf } from "../parseInSteps.ts"
import { compare, numberOf, ordered } from "./order.ts"

export type Expression = ReturnType<typeof compile>
type Interpreter = typeof TreeInterpreter
type Visit = Interpreter["visit"]

/** Each can make a huge string in one step. */
export const REFUSED: ReadonlySet<string> = new Set(["pad_left", "pad_right", "replace"])
const ORDERING = /^(?:sort|min|max)(_by)?$/
const TRIMMING = /^trim(_left|_right)?$/
/** At worst these compare the second text at each place in the first. */
const SEARCHING = new Set(["contains", "find_first", "find_last", "split"])
/** These look at no member of what they are given. */
const INSTANT = new Set(["type", "not_null", "to_array"])
const WHITE_SPACE = /[\s\u0085]/

export const literal = (value: unknown): Expression => ({ type: "Literal", value }) as Expression

export class Overrun extends Error {
  override message = "the expression takes too much work"
}

export class Meter {
  spent = 0
  readonly #allowance: number
  #limit = 0

  constructor(allowance: number) {
    this.#allowance = allowance
  }

  get left(): number {
    return this.#allowance - this.spent
  }

  /** Throws `Overrun` before work that would pass the limit. */
  spend(amount: number): void {
    this.spent = Math.min(this.spent + amount, this.#limit + 1)
    if (this.spent > this.#limit) throw new Overrun()
  }

  within<A>(most: number, work: () => A): A {
    this.#limit = Math.min(this.spent + most, this.#allowance)
    return work()
  }
}

/** The work of passing over a value, without what its members hold. */
export function weightOf(value: unknown): number {
  if (typeof value === "string") return 1 + (value.length >> 3)
  return 1 + (isList(value) ? value.length : isObject(value) ? 4 * keysOf(value).length : 0)
}

/** The library's own takes quadratic time. */
function trimmed(name: string, text: string, characters: string | undefined): string {
  const given = new Set(characters?.split(""))
  const isTrimmed = (char: string) => (given.size > 0 ? given.has(char) : WHITE_SPACE.test(char))
  let [start, end] = [0, text.length]
  if (name !== "trim_right") while (start < end && isTrimmed(text.charAt(start))) start++
  if (name !== "trim_left") while (end > start && isTrimmed(text.charAt(end - 1))) end--
  return text.slice(start, end)
}

/** Where the character with this index begins. A negative one counts from the end. */
function offsetOf(text: string, index: number): number {
  const widthAt = (at: number) => ((text.codePointAt(at) ?? 0) > 0xffff ? 2 : 1)
  let at = index < 0 ? text.length : 0
  for (let left = index; left > 0 && at < text.length; left--) at += widthAt(at)
  for (let left = -index; left > 0 && at > 0; left--) at -= widthAt(at - 2)
  return at
}

/** The library's interpreter, but one that pays for each piece of work before it does it. */
export function meteredInterpreter(meter: Meter, root: JSONValue): Interpreter {
  function spendOnAllOf(value: unknown): void {
    meter.spend(weightOf(value))
    if (typeof value === "object" && value !== null)
      for (const member of Object.values(value)) spendOnAllOf(member)
  }

  function spendOnCall(name: string, args: ReadonlyArray<unknown>): void {
    if (INSTANT.has(name)) return
    const [first, second] = args
    if (name === "length" && isList(first)) return
    for (const arg of args) meter.spend(typeof arg === "string" ? 1 + (arg.length >> 1) : weightOf(arg))
    if (name === "join" && isList(second)) meter.spend(weightOf(first) * second.length)
    if (name === "join" || name === "to_string" || (name === "contains" && isList(first))) spendOnAllOf(args)
    if (name === "split" || name === "reverse") meter.spend(8 * weightOf(first))
    if (SEARCHING.has(name) && typeof first === "string")
      meter.spend((weightOf(first) * weightOf(second)) / 4)
  }

  const Base = TreeInterpreter.constructor as new () => Interpreter
  class Metered extends Base {
    override visit(...[node, value]: Parameters<Visit>): ReturnType<Visit> {
      meter.spend(5)
      switch (node.type) {
        case "Root":
          return root
        case "Function":
          return this.call(node.name, node.children, value)
        case "Comparator": {
          const [left, right] = [this.visit(node.left, value), this.visit(node.right, value)]
          if (typeof left === typeof right && left !== right && left && right) spendOnAllOf([left, right])
          const [a, b] = node.name === "EQ" || node.name === "NE" ? [] : [numberOf(left), numberOf(right)]
          const [first, second] = a === undefined || b === undefined ? [left, right] : [compare(a, b), 0]
          return super.visit({ ...node, left: literal(first), right: literal(second) }, value)
        }
        case "Flatten": {
          const list = this.visit(node.child, value)
          if (isList(list)) for (const item of list) meter.spend(isList(item) ? 2 * weightOf(item) : 2)
          return super.visit({ ...node, child: literal(list) }, value)
        }
        case "ValueProjection": {
          const object = this.visit(node.left, value)
          meter.spend(weightOf(object))
          return super.visit({ ...node, left: literal(object) }, value)
        }
        case "Slice":
          if (typeof value === "string") return this.sliceText(node, value)
          meter.spend(weightOf(value))
          return super.visit(node, value)
        default: {
          const result = super.visit(node, value)
          // A field named like a member of Object.prototype is not in the data.
          return typeof result === "function" || result === Object.prototype ? null : result
        }
      }
    }

    /** The library takes the whole text apart, and counts from its end as if each emoji were two characters. */
    sliceText(node: Extract<Expression, { type: "Slice" }>, text: string): string {
      const { start, stop, step } = node
      if ((step ?? 1) !== 1) {
        meter.spend(text.length)
        return (super.visit(node, Array.from(text)) as Array<string>).join("")
      }
      for (const index of [start, stop]) meter.spend(Math.min(Math.abs(index ?? 0), text.length) >> 3)
      return text.slice(offsetOf(text, start ?? 0), stop === null ? undefined : offsetOf(text, stop))
    }

    call(name: string, operands: ReadonlyArray<Expression>, value: Parameters<Visit>[1]): JSONValue {
      // The library takes an object with `expref` for an expression, so a literal can name a function too.
      if (REFUSED.has(name)) throw new Error(`there is no function ${name}()`)
      const args = operands.map((operand) => this.visit(operand, value))
      spendOnCall(name, args)
      const [subject, second] = args
      if (name === "length" && isObject(subject) && args.length === 1) return keysOf(subject).length
      if (name === "to_number" && typeof subject === "string" && isLongNumber(subject)) return subject
      if (TRIMMING.test(name) && typeof subject === "string" && args.length < 3)
        if (second === undefined || typeof second === "string") return trimmed(name, subject, second)
      const [orders, by] = ORDERING.exec(name) ?? []
      if (
        orders &&
        Array.isArray(subject) &&
        (by ? operands[1]?.type === "ExpressionReference" : !operands[1])
      ) {
        const keys = by ? subject.map((item) => this.visit(second as Expression, item)) : subject
        for (const key of keys) meter.spend(typeof key === "string" ? weightOf(key) : 1)
        return ordered(name, subject, keys)
      }
      return this.runtime.callFunction(name, args)
    }

    override withScope(scope: Parameters<Interpreter["withScope"]>[0]) {
      meter.spend(500) // It builds a table of all the functions.
      return Object.setPrototypeOf(super.withScope(scope), Metered.prototype)
    }
  }
  return new Metered()
}
