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

/** One check for the worker. Arguments travel as JSON, since each thread has its own mark for exact numbers. */
export interface Task {
  readonly args: string
  readonly root: Converted
  /** All that the root reaches. */
  readonly definitions: ReadonlyMap<string, Converted>
  readonly bodyNulls: BodyNulls
}

/** Valid arguments come back only if they are to be sent in another form. */
export type TaskResult = { readonly changed: string | undefined } | { readonly problems: Array<Problem> }
