import { InvalidSettings } from "../errors.ts"
import { exactNumber, isJsonNumber, isObject, type Json } from "../json.ts"
import { didYouMean } from "../suggestions.ts"
import {
  type Fields,
  type NumberRules,
  type OptionsOf,
  type Declaration,
  type TextRules,
  type TypesOf,
  UNITS,
} from "./Declaration.ts"

export type KeyPath = ReadonlyArray<string | number>

/** What is wrong with one setting. Only a `check` repeats the value, since it may be a secret. */
export interface Misfit {
  readonly steps: KeyPath
  /** Follows the setting's name. */
  readonly problem: string
}

/** A number in a file that JavaScript would print otherwise, such as 10.50 or 007. Its declaration says what it means. */
export class Numeral {
  readonly digits: string
  readonly value: number

  constructor(digits: string, value: number) {
    this.digits = digits
    this.value = value
  }

  toString(): string {
    return this.digits
  }
}

/** The flag or the file that settings came from. There, text may stand for a number, and a number for text. */
export interface Writing {
  placeOf(steps: KeyPath): string
  /** Makes a path absolute. */
  locate(path: string): string
}

export interface Decoding {
  /** Absent when a program gave the value. */
  readonly writing?: Writing | undefined
  /** What to suggest for a key that is not known, in place of a similar name. */
  readonly adviceOn?: ((steps: KeyPath) => string | undefined) | undefined
}

/** What a flag or a file gives for a setting, if it can give it at all. */
export function writtenForm(declared: Declaration): Declaration | undefined {
  if (declared.kind === "opaque")
    return declared.written && { default: declared.default, ...declared.written }
  return declared.kind === "place" ? undefined : declared
}

/** The fields that a file can give, each with the key that it has there. */
export const writtenFields = (fields: Fields): Array<{ name: string; key: string; declared: Declaration }> =>
  Object.entries(fields).flatMap(([name, field]) => {
    const declared = writtenForm(field)
    const key = name.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)
    return declared ? [{ name, key, declared }] : []
  })

/** The bounds in the unit that a flag or a file is written in. */
export function writtenBounds({ min, above, max, unit }: NumberRules): NumberRules {
  const scaled = (bound: number | undefined) => bound && bound / (unit ? UNITS[unit] : 1)
  return { min: scaled(min), above: scaled(above), max: scaled(max) }
}

function problemWithNumber(value: unknown, { min = 0, above, max = Infinity, whole }: NumberRules) {
  const fits =
    typeof value === "number" &&
    (above === undefined ? value >= min : value > above) &&
    value <= max &&
    (!whole || Number.isInteger(value))
  if (fits) return undefined
  const from = above === undefined ? `from ${min}` : `above ${above}`
  const range = max < Infinity ? `${from} to ${max}` : above === undefined ? `of ${min} or more` : from
  return `must be a ${whole ? "whole " : ""}number ${range}.`
}

function numberFrom(written: unknown): unknown {
  const value =
    written instanceof Numeral
      ? written.value
      : typeof written === "string" && written.trim()
        ? Number(written)
        : written
  return Number.isFinite(value) ? value : undefined
}

const BOOLEANS = new Map<unknown, boolean>([
  ["true", true],
  ["false", false],
  [1, true],
  [0, false],
])

const isScalar = (value: unknown): boolean => typeof value !== "object" || value instanceof Numeral

const isMapping = (value: unknown): value is Record<string, unknown> => isObject(value) && !isScalar(value)

/** 10.50 is a number that keeps its digits. 007 and 0x1F are no numbers in JSON, so they are text. */
function jsonFrom(written: unknown): Json {
  if (written instanceof Numeral)
    return isJsonNumber(written.digits) ? exactNumber(written.digits) : written.digits
  if (Array.isArray(written)) return written.map(jsonFrom)
  if (!isMapping(written)) return written as Json
  return Object.fromEntries(Object.entries(written).map(([key, member]) => [key, jsonFrom(member)]))
}

const isUrl = (text: string): boolean => /^[a-z]+:\/\//i.test(text)

/** The value as its type has it, with each list a list. It means nothing unless `misfits` is empty. */
export function decode<S extends Declaration>(
  root: S,
  given: unknown,
  { writing, adviceOn }: Decoding = {},
): { readonly value: TypesOf<S>["given"]; readonly misfits: ReadonlyArray<Misfit> } {
  const misfits: Array<Misfit> = []
  const refuse = (steps: KeyPath, problem: string) => void misfits.push({ steps, problem })

  function visit(declared: Declaration, value: unknown, steps: KeyPath): unknown {
    if (declared.kind === "json") return writing ? jsonFrom(value) : value
    if (value === undefined || value === null || (writing && value === ""))
      return refuse(steps, "needs a value.")
    switch (declared.kind) {
      case "text":
        return visitText(declared, value, steps)
      case "place":
        return visitText({}, value, steps)
      case "number": {
        const number = writing ? numberFrom(value) : value
        const rules = writing
          ? { ...writtenBounds(declared), whole: declared.whole }
          : { ...declared, whole: false }
        const problem = problemWithNumber(number, rules)
        return problem ? refuse(steps, problem) : number
      }
      case "boolean": {
        const truth = (writing && BOOLEANS.get(value)) ?? value
        return typeof truth === "boolean" ? truth : refuse(steps, "must be true or false.")
      }
      case "choice":
        return declared.choices.some((one) => one === value)
          ? value
          : refuse(steps, `must be one of: ${declared.choices.join(", ")}.`)
      case "opaque":
        if (writing && declared.written) return visit(declared.written, value, steps)
        return declared.is(value) ? value : refuse(steps, `must be ${declared.expected}.`)
      case "list":
        return Array.isArray(value) || value instanceof Set
          ? [...value].map((item, index) => visit(declared.of, item, [...steps, index]))
          : [visit(declared.of, value, steps)]
      case "map":
        if (!isMapping(value)) return refuse(steps, "must be an object.")
        return Object.fromEntries(
          Object.entries(value).map(([key, member]) => [key, visit(declared.of, member, [...steps, key])]),
        )
      case "record":
        return isMapping(value)
          ? visitRecord(declared.fields, value, steps)
          : refuse(steps, "must be an object.")
    }
  }

  function visitText({ path, check }: TextRules, value: unknown, steps: KeyPath): string | undefined {
    if (!writing && typeof value !== "string") return refuse(steps, "must be a string.")
    if (!isScalar(value)) return refuse(steps, "must be text. If it is, put it in quotes.")
    const text = String(value as string | Numeral)
    try {
      check?.(text)
    } catch (error) {
      if (!(error instanceof InvalidSettings)) throw error
      return refuse(steps, `cannot be used. ${error.message}`)
    }
    return writing && (path === "file" || (path === "source" && !isUrl(text))) ? writing.locate(text) : text
  }

  function visitRecord(fields: Fields, value: Record<string, unknown>, steps: KeyPath): object {
    const known = writing
      ? writtenFields(fields)
      : Object.entries(fields).map(([name, declared]) => ({ name, key: name, declared }))
    const keys = known.map(({ key }) => key)
    // In a file, a key with nothing after it is a slip. A program's null only says that there is no value.
    const members = new Map(
      Object.entries(value).filter(([, member]) => writing || (member !== undefined && member !== null)),
    )
    for (const key of members.keys()) {
      const at = [...steps, key]
      if (!keys.includes(key)) refuse(at, `is not known.${adviceOn?.(at) ?? didYouMean(key, keys)}`)
    }
    const decoded: Record<string, unknown> = {}
    for (const { name, key, declared } of known) {
      if (members.has(key)) decoded[name] = visit(declared, members.get(key), [...steps, key])
      else if (declared.required) refuse([...steps, key], "is required.")
    }
    for (const [name, { kind }] of Object.entries(fields))
      if (writing && kind === "place") decoded[name] = writing.placeOf(steps)
    return decoded
  }

  return { value: visit(root, given, []), misfits }
}

export type Defaulted<F extends Fields> = {
  readonly [Key in keyof F as F[Key] extends { default: unknown } ? Key : never]: TypesOf<F[Key]>["given"]
}

/** Each option of the table that has a default: its given value, or else that default. */
export function withDefaults<F extends Fields>(fields: F, options: Partial<OptionsOf<F>> = {}): Defaulted<F> {
  const given: Readonly<Record<string, unknown>> = options
  const entries = Object.entries(fields).flatMap(([name, declared]) =>
    declared.default === undefined ? [] : [[name, given[name] ?? declared.default]],
  )
  return Object.fromEntries(entries)
}
