import type { Environment, Flags } from "./settings/Flag.ts"
import type { Given } from "./settings/parse.ts"

/** What a command is run with. */
export interface Invocation {
  readonly given: Given
  readonly positionals: ReadonlyArray<string>
  readonly env: Environment
  readonly folder: string
}

export interface Command {
  readonly summary: string
  /** What follows the command's name. */
  readonly usage: string
  readonly examples: ReadonlyArray<string>
  /** Its flags, under the headings of its help. */
  readonly groups: Readonly<Record<string, Flags>>
  /** Whether it also takes every flag of `serve`, which its help does not repeat. */
  readonly takesServeFlags?: true
  readonly maxPositionals?: number
  /** Gives the exit status, or nothing for 0. Only `serve`, whose start an assistant waits for, is loaded beforehand. */
  readonly load: () => Promise<{ run(invocation: Invocation): Promise<number | void> }>
}
