/** One setting, as a flag and as a key of countersign.yaml. */
export interface Flag {
  /** A `path` is relative to where it was written. So is a `source`, unless it is a URL. */
  readonly kind: "text" | "path" | "source" | "number" | "integer" | "switch" | ReadonlyArray<string>
  readonly many?: true
  /** What the help shows for its value. */
  readonly value?: string
  readonly help: string
}

export type Flags = Readonly<Record<string, Flag>>

type OneValue<Kind> = Kind extends "number" | "integer"
  ? number
  : Kind extends "switch"
    ? boolean
    : Kind extends ReadonlyArray<infer Choice>
      ? Choice
      : string

export type Values<Of extends Flags> = {
  readonly [Name in keyof Of]?: Of[Name] extends { many: true }
    ? ReadonlyArray<OneValue<Of[Name]["kind"]>>
    : OneValue<Of[Name]["kind"]>
}

export type Environment = Readonly<Record<string, string | undefined>>
