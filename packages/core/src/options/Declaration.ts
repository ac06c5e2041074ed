// A setting is declared once. Its type, its checks, its flag, its help and its JSON Schema all come from
// that. This is a small table of our own because `effect/Schema` would add to every start.
import type { Json } from "../json.ts"

/** How many of an option's own units make the one that a flag or a file is written in. */
export const UNITS = { seconds: 1000, MB: 1024 * 1024 } as const

interface About<Flag extends string> {
  /** Its name as a flag and as a key of countersign.yaml. Without one, an option is the library's alone. */
  readonly flag?: Flag
  /** What the help shows for its value. */
  readonly value?: string
  /** For the help and for the config file's schema. Both add the default. */
  readonly help?: string
}

export interface TextRules {
  /** A `file` is relative to where it was written. So is a `source`, unless it is a URL. */
  readonly path?: "file" | "source"
  /** Throws `InvalidSettings` for text that cannot be used. */
  readonly check?: (text: string) => unknown
}

/** The bounds are in the option's own unit. */
export interface NumberRules {
  /** 0 by default. */
  readonly min?: number
  /** In place of `min`, a bound that is itself refused. */
  readonly above?: number
  readonly max?: number
  /** Whether a flag or a file must give a whole number. */
  readonly whole?: boolean
  readonly unit?: keyof typeof UNITS
}

interface OpaqueRules {
  readonly is: (value: unknown) => boolean
  /** Completes "must be …". */
  readonly expected: string
  /** What a flag or a file gives for it. Without this, only a program can give it. */
  readonly written?: Declaration
}

type Kind =
  | ({ readonly kind: "text" } & TextRules)
  | ({ readonly kind: "number" } & NumberRules)
  | ({ readonly kind: "opaque" } & OpaqueRules)
  | { readonly kind: "boolean" | "json" | "place" }
  | { readonly kind: "choice"; readonly choices: ReadonlyArray<string> }
  | { readonly kind: "list" | "map"; readonly of: Declaration }
  | { readonly kind: "record"; readonly fields: Fields }

/** A program gives an `A` for it, and a flag or a file gives a `Written`. */
export type Declaration<A = unknown, Flag extends string = string, Written = A> = Kind &
  About<Flag> & {
    readonly required?: true
    readonly default?: A
    /** For the compiler only. */
    readonly types?: { readonly given: A; readonly flag: Flag; readonly written: Written }
  }

export type Fields = Readonly<Record<string, Declaration>>

export type TypesOf<S extends Declaration> = NonNullable<S["types"]>

type RequiredKey<F extends Fields> = {
  [Key in keyof F]: F[Key] extends { required: true } ? Key : never
}[keyof F]

type Form = "given" | "written"

type AllOptions<F extends Fields, In extends Form> = { readonly [Key in keyof F]: TypesOf<F[Key]>[In] }

/** The options that a table declares. Each keeps the doc comment of its entry. */
export type OptionsOf<F extends Fields, In extends Form = "given"> = Pick<AllOptions<F, In>, RequiredKey<F>> &
  Partial<Omit<AllOptions<F, In>, RequiredKey<F>>>

export const text = <Flag extends string = never>(
  about?: About<Flag> & TextRules,
): Declaration<string, NoInfer<Flag>> => ({ kind: "text", ...about })

export const number = <Flag extends string = never>(
  about?: About<Flag> & NumberRules,
): Declaration<number, NoInfer<Flag>> => ({ kind: "number", ...about })

export const boolean = <Flag extends string = never>(
  about?: About<Flag>,
): Declaration<boolean, NoInfer<Flag>> => ({
  kind: "boolean",
  ...about,
})

export const choice = <const Choice extends string, Flag extends string = never>(
  choices: ReadonlyArray<Choice>,
  about?: About<Flag>,
): Declaration<NoInfer<Choice>, NoInfer<Flag>> => ({ kind: "choice", choices, ...about })

export const json = (about?: About<never>): Declaration<Json, never> => ({ kind: "json", ...about })

/** Where its record was written. A file does not hold this key: it is filled with the file's name and line. */
export const place = (): Declaration<string, never> => ({ kind: "place" })

/** It also takes its one item bare. As a flag it can repeat. */
export const list = <Item extends Declaration, Flag extends string = never>(
  of: Item,
  about?: About<Flag>,
): Declaration<
  ReadonlyArray<TypesOf<Item>["given"]>,
  NoInfer<Flag>,
  ReadonlyArray<TypesOf<Item>["written"]>
> => ({
  kind: "list",
  of,
  ...about,
})

/** A list whose type, too, admits its one item bare. */
export const oneOrMore = <Item extends Declaration>(
  of: Item,
  about?: About<never>,
): Declaration<TypesOf<Item>["given"] | ReadonlyArray<TypesOf<Item>["given"]>, never> => list(of, about)

type Members<A> = Readonly<Record<string, A | undefined>>

/** An object whose keys the user chooses. */
export const map = <Member extends Declaration>(
  of: Member,
  about?: About<never>,
): Declaration<Members<TypesOf<Member>["given"]>, never, Members<TypesOf<Member>["written"]>> => ({
  kind: "map",
  of,
  ...about,
})

/** An object with these keys and no others. A file writes `dryRun` as `dry-run`. */
export const record = <F extends Fields, Flag extends string = never>(
  fields: F,
  about?: About<Flag>,
): Declaration<OptionsOf<F>, NoInfer<Flag>, OptionsOf<F, "written">> => ({ kind: "record", fields, ...about })

/** A value that is passed on as it is, and that is checked further where it is used. */
export const opaque = <A>(
  expected = "",
  is: OpaqueRules["is"] = () => true,
): Declaration<A, never, never> => ({
  kind: "opaque",
  expected,
  is,
})

export const callback = <A>(): Declaration<A, never, never> =>
  opaque("a function", (value) => typeof value === "function")

export const object = <A>(): Declaration<A, never, never> =>
  opaque("an object", (value) => typeof value === "object" && !Array.isArray(value))

/** An opaque value that a flag or a file can give in a plainer form, such as a document by its path. */
export const writtenAs = <A, Written, Flag extends string = never>(
  declared: Declaration<A, never, never>,
  written: Declaration<Written, Flag>,
): Declaration<A, NoInfer<Flag>, Written> =>
  ({ ...declared, flag: written.flag, written }) as Declaration<A, Flag, Written>

export const required = <S extends Declaration>(declared: S): S & { readonly required: true } => ({
  ...declared,
  required: true,
})

/** The default is in the option's own unit. `withDefaults` applies it. */
export const defaulting = <S extends Declaration>(
  value: TypesOf<S>["given"],
  declared: S,
): S & { readonly default: TypesOf<S>["given"] } => ({ ...declared, default: value })
