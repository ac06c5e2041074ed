import { compile, getRegisteredFunctions, type JSONValue } from "@jmespath-community/jmespath"
import { messageOf } from "../errors.ts"
import { exactDigits, isList, isObject, type Json, parseJson, plainJson } from "../json.ts"
import { keysOf } from "../parseInSteps.ts"
import { atOnce, type Steps } from "../turns.ts"
import { type Expression, literal, Meter, meteredInterpreter, Overrun, REFUSED, weightOf } from "./metered.ts"
import type { Selection } from "./select.ts"

const MAX_LENGTH = 2000
/** A raw string, a quoted name or a JSON literal. */
const QUOTED = /(['"`])(?:\\.|(?!\1)[^\\])*\1/gs

/** Work is counted in steps of the interpreter, and in members or characters made. This much is a few milliseconds. */
const STEP = 100_000
/** All the work for an answer of this size: enough to visit it many times over. */
const allowanceFor = (size: number): number => Math.min(20 * STEP + 100 * size, 100_000_000)
/** The work of one part that cannot pause, such as a function. */
const unbrokenFor = (size: number): number => 5 * STEP + 4 * size
/** As much of that as other calls can be left waiting for, and the items that can be sorted in that time. */
const MOST_UNBROKEN_HERE = 6 * STEP
const MOST_SORTED_HERE = 30_000

/** A part of the work would hold the thread for too long. */
class TooLongHere extends Error {}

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

/** Walks a value, as far as `most`. `[@, @] | [@, @] | …` is quick to make, and doubles this size at each step. */
function* measure(root: Json, most: number): Steps<{ size: number; hasExactNumbers: boolean }> {
  let [size, pauseAt, hasExactNumbers] = [0, STEP, false]
  const stack: Array<Json> = [[root]]
  for (let value = stack.pop(); value && size <= most; value = stack.pop()) {
    const object = isObject(value) ? value : undefined
    for (const entry of object ? keysOf(object) : (value as ReadonlyArray<Json>)) {
      const member = object ? object[entry as string] : entry
      if (typeof member === "object" && member !== null) stack.push(member)
      else if (typeof member === "string") hasExactNumbers ||= exactDigits(member) !== undefined
      size += typeof member === "string" ? weightOf(member) : 1
      if (size < pauseAt) continue
      pauseAt = size + STEP / 4
      yield
    }
  }
  return { size, hasExactNumbers }
}

/** An expression's value. A part that takes more than a step is taken apart, so that the work can pause. */
function* search(expression: Expression, given: Json, isAlone: boolean): Steps<Json> {
  const { size, hasExactNumbers } = yield* measure(given, Infinity)
  const mostUnbroken = Math.min(unbrokenFor(size), isAlone ? Infinity : MOST_UNBROKEN_HERE)
  if (hasExactNumbers && size > mostUnbroken) throw new TooLongHere()
  // An exact number is its digits here, so that it can be compared, and no function sees its mark.
  const root = (hasExactNumbers ? plainJson(given) : given) as JSONValue
  const meter = new Meter(allowanceFor(size))
  const interpreter = meteredInterpreter(meter, root)
  const visit = (most: number, node: Expression, value: JSONValue) =>
    meter.within(most, () => interpreter.visit(node, value) as JSONValue)
  let pauseAt = STEP

  function* evaluate(node: Expression, value: JSONValue): Steps<JSONValue> {
    if (meter.spent > pauseAt) {
      pauseAt = meter.spent + STEP
      yield
    }
    try {
      return visit(STEP, node, value)
    } catch (error) {
      if (!(error instanceof Overrun) || meter.left < 0) throw error
    }
    return yield* inParts(node, value)
  }

  function* project(
    items: ReadonlyArray<JSONValue>,
    right: Expression,
    condition?: Expression,
  ): Steps<JSONValue> {
    const results: Array<JSONValue> = []
    for (const item of items) {
      if (
        condition &&
        visit(STEP, { type: "NotExpression", child: literal(yield* evaluate(condition, item)) }, null)
      )
        continue
      const result = yield* evaluate(right, item)
      if (result !== null) results.push(result)
    }
    return results
  }

  function unbrokenOn(node: Expression, value: JSONValue): JSONValue {
    try {
      return visit(mostUnbroken, node, value)
    } catch (error) {
      const mayFitAlone = error instanceof Overrun && meter.left >= 0 && mostUnbroken < unbrokenFor(size)
      throw mayFitAlone ? new TooLongHere() : error
    }
  }

  function* inParts(node: Expression, value: JSONValue): Steps<JSONValue> {
    const unbroken = (whole: Expression) => unbrokenOn(whole, value)
    switch (node.type) {
      case "Pipe":
      case "IndexExpression":
      case "Subexpression": {
        const left = yield* evaluate(node.left, value)
        return left === null && node.type === "Subexpression" ? null : yield* evaluate(node.right, left)
      }
      case "Projection":
      case "FilterProjection": {
        const left = yield* evaluate(node.left, value)
        if (Array.isArray(left))
          return yield* project(left, node.right, "condition" in node ? node.condition : undefined)
        // The library projects a text only when it comes from a slice.
        return typeof left === "string" ? unbroken(node) : null
      }
      case "ValueProjection": {
        const left = yield* evaluate(node.left, value)
        return isObject(left)
          ? yield* project(
              keysOf(left).map((key) => left[key] as JSONValue),
              node.right,
            )
          : null
      }
      case "Flatten":
        return unbroken({ ...node, child: literal(yield* evaluate(node.child, value)) })
      case "Function":
      case "MultiSelectList": {
        const children: Array<Expression> = []
        for (const child of node.children)
          children.push(child.type === "ExpressionReference" ? child : literal(yield* evaluate(child, value)))
        const [first] = children
        const sorted =
          "name" in node && node.name.startsWith("sort") && first?.type === "Literal" && first.value
        if (!isAlone && weightOf(sorted) > MOST_SORTED_HERE) throw new TooLongHere()
        yield
        return unbroken({ ...node, children })
      }
      case "MultiSelectHash": {
        const children: typeof node.children = []
        for (const child of node.children)
          children.push({ ...child, value: literal(yield* evaluate(child.value, value)) })
        return unbroken({ ...node, children })
      }
      default:
        return unbroken(node)
    }
  }

  const result = (yield* evaluate(expression, root)) ?? null
  const most = Math.min(meter.left, unbrokenFor(size))
  if ((yield* measure(result, most)).size > most) throw new Overrun()
  return result
}

export interface Search {
  /** Nothing if a part that cannot pause would keep other calls waiting. */
  inSteps(value: Json): Steps<Selection | undefined>
  alone(value: Json): Selection
}

const failure = (error: unknown): Selection => ({ problem: messageOf(error).slice(0, 300) })

/** Throws when the expression cannot be used. */
export function compileExpression(source: string): Search {
  if (source.length > MAX_LENGTH) throw new Error(`it is longer than ${MAX_LENGTH} characters`)
  const expression: Expression = compile(withExactLiterals(source))
  checkFunctions(expression)
  return {
    *inSteps(value) {
      try {
        return { value: yield* search(expression, value, false) }
      } catch (error) {
        return error instanceof TooLongHere ? undefined : failure(error)
      }
    },
    alone(value) {
      try {
        return { value: atOnce(search(expression, value, true)) }
      } catch (error) {
        return failure(error)
      }
    },
  }
}
