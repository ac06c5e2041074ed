import type { JsonObject, Problem } from "@countersign/core"
import { type BodyNulls, coercing } from "../model/schema/coerce.ts"
import type { Converted, Converter } from "../model/schema/Converter.ts"
import { compileValidator, type Validate } from "../model/schema/validate.ts"

/** What an operation takes, for one of its media types. */
export interface Expected {
  readonly input: JsonObject
  readonly bodyNulls: BodyNulls
}

export const validateWith = (
  converter: Converter,
  { input, bodyNulls }: Expected,
  mostMs?: number,
): Validate =>
  coercing(compileValidator(converter, input, bodyNulls === "kept", mostMs), converter, input, bodyNulls)

// Values travel as JSON, since each thread has its own mark for exact numbers.

export interface CheckTask {
  readonly args: string
  readonly root: Converted
  /** All that the root reaches. */
  readonly definitions: ReadonlyMap<string, Converted>
  readonly bodyNulls: BodyNulls
}

/** Valid arguments come back only if they are to be sent in another form. */
export type CheckResult = { readonly changed: string | undefined } | { readonly problems: Array<Problem> }

export interface SelectTask {
  readonly expression: string
  readonly json: Uint8Array<ArrayBuffer>
}

export type SelectResult = { readonly json: Uint8Array<ArrayBuffer> } | { readonly problem: string }

/** The bytes of a task or a result, which are handed over and not copied. */
export const transferOf = (
  message: CheckTask | CheckResult | SelectTask | SelectResult,
): Array<ArrayBuffer> => ("json" in message ? [message.json.buffer] : [])
