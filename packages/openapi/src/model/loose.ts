import { isList, isObject, type Json, type JsonObject } from "@countersign/core"

// Real documents put anything anywhere, so each field is read as what it should be, or as nothing.

export const objectOf = (value: Json | undefined): JsonObject => (isObject(value) ? value : {})

export const listOf = (value: Json | undefined): ReadonlyArray<Json> => (isList(value) ? value : [])

export const textOf = (value: Json | undefined): string =>
  typeof value === "string" ? value : typeof value === "number" ? String(value) : ""

/** One text, or a list of them. */
export const textsOf = (value: Json | undefined): Array<string> =>
  value === undefined ? [] : (isList(value) ? value : [value]).map(textOf).filter(Boolean)

export const flagOf = (value: Json | undefined): boolean | undefined =>
  typeof value === "boolean" ? value : typeof value === "string" ? /^(true|yes)$/i.test(value) : undefined

export function numberOf(value: Json | undefined): number | undefined {
  const number = typeof value === "string" && value.trim() !== "" ? Number(value) : value
  return typeof number === "number" && Number.isFinite(number) ? number : undefined
}

export const described = (schema: Json, description: string): Json =>
  description && isObject(schema) ? { ...schema, description } : schema

/** As a schema's `type` names it. */
export const typeOf = (value: unknown): string =>
  value === null ? "null" : isList(value) ? "array" : typeof value
