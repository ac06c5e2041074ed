import type { Stored } from "@countersign/core"

/** SQL whose values stand apart from its text, so that they stay values. */
export class Fragment {
  readonly texts: ReadonlyArray<string>
  readonly values: ReadonlyArray<unknown>

  constructor(texts: ReadonlyArray<string>, values: ReadonlyArray<unknown>) {
    this.texts = texts
    this.values = values
  }
}

export const sql = (texts: TemplateStringsArray, ...values: ReadonlyArray<unknown>): Fragment =>
  new Fragment(texts, values)

/** Only for text that is written in our source. */
export const literal = (text: string): Fragment => new Fragment([text], [])

export const joined = (values: ReadonlyArray<unknown>, separator = ", "): Fragment =>
  new Fragment(["", ...values.slice(1).map(() => separator), ""], values)

export interface Statement {
  readonly text: string
  readonly values: ReadonlyArray<unknown>
}

/** What PostgreSQL and SQLite do differently. */
export interface Database {
  /** Runs one statement as its own transaction, in bounded time. */
  run<Result extends object>(statement: Statement): Stored<ReadonlyArray<Result>>
  /** What stands for the value with this number, counted from 1. */
  placeholder(number: number): string
  /** SQL for the database's clock. It stands still during a statement. */
  readonly now: string
  /** SQL for the millisecond that can be added to the clock. */
  readonly millisecond: string
  /** A time as a value. `Number` turns one that is read back into milliseconds. */
  time(milliseconds: number): unknown
  /** An expression that makes the statement which evaluates it durable. */
  readonly durably: string
  /** How many rows of a table one statement may prune. */
  readonly prunedAtOnce: number
}

/** The time this long from now, on the database's clock. */
export const fromNow = ({ now, millisecond }: Database, milliseconds: number): Fragment =>
  sql`${literal(now)} + cast(${Math.ceil(milliseconds)} as bigint) * ${literal(millisecond)}`

export function query<Result extends object>(
  database: Database,
  fragment: Fragment,
): Stored<ReadonlyArray<Result>> {
  const values: Array<unknown> = []
  const textOf = (part: unknown): string =>
    part instanceof Fragment
      ? part.texts
          .map((text, at) => (at < part.values.length ? text + textOf(part.values[at]) : text))
          .join("")
      : database.placeholder(values.push(part ?? null))
  return database.run({ text: textOf(fragment), values })
}
