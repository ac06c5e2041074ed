export type Table = Readonly<Record<string, unknown>>

export const isTable = (value: unknown): value is Table =>
  typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof Date)

/** A syntax for configuration files. */
export interface Format {
  readonly name: string
  /** Throws `BrokenSyntax`. */
  parse(text: string): unknown
  /** Changes `text` as little as it can, so that it reads as `wanted`. */
  edit(text: string, wanted: Table): string
}

/** Names only the place: the text there may be someone's secret. */
export class BrokenSyntax extends Error {
  constructor(line: number, column: number) {
    super(`line ${line}, column ${column}`)
  }
}

export const lineEnding = (text: string): string => /\r\n|\n|\r/.exec(text)?.[0] ?? "\n"
