import type { Problem } from "@countersign/core"

/** A value that fits its schema, but that no request can carry safely. */
export class Unsendable extends Error implements Problem {
  readonly field: string
  readonly problem: string

  constructor(field: string, problem: string) {
    super(`${field} ${problem}`)
    this.field = field
    this.problem = problem
  }
}
