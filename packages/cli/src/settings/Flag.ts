import { type Declaration, type Fields, type TypesOf, UNITS, writtenForm } from "@countersign/core"

/** Settings by their names as flags, which are also their keys in countersign.yaml. */
export type Flags = Fields

/** What was given for these flags, in the units that it was written in. */
export type Values<Of extends Flags> = { readonly [Name in keyof Of]?: TypesOf<Of[Name]>["written"] }

export type Environment = Readonly<Record<string, string | undefined>>

type FlagsFor<Options extends Fields> = {
  readonly [Name in keyof Options as TypesOf<Options[Name]>["flag"]]: Options[Name]
}

type FlaggedOptions<Options extends Fields> = {
  readonly [
    Name in keyof Options as [TypesOf<Options[Name]>["flag"]] extends [never] ? never : Name
  ]?: TypesOf<Options[Name]>["written"]
}

const flagged = (options: Fields) =>
  Object.entries(options).flatMap(([name, option]) => {
    const declared = writtenForm(option)
    return declared?.flag ? [{ name, flag: declared.flag, declared }] : []
  })

/** The flags that a table of the library's options declares. */
export const flagsFor = <Options extends Fields>(options: Options): FlagsFor<Options> =>
  Object.fromEntries(flagged(options).map(({ flag, declared }) => [flag, declared])) as FlagsFor<Options>

const unitSizeOf = (declared: Declaration): number | undefined =>
  declared.kind === "number" && declared.unit ? UNITS[declared.unit] : undefined

/** The options of a table, from the values of its flags. */
export function optionsFrom<Options extends Fields>(
  options: Options,
  values: NoInfer<Values<FlagsFor<Options>>>,
): FlaggedOptions<Options> {
  const given: Readonly<Record<string, unknown>> = values
  const entries = flagged(options).map(({ name, flag, declared }) => {
    const [value, size] = [given[flag], unitSizeOf(declared)]
    return [name, size && typeof value === "number" ? Math.ceil(value * size) : value]
  })
  return Object.fromEntries(entries)
}

/** What the help and the config file's schema say of a setting. */
export function descriptionOf(declared: Declaration): string {
  const { help = "", default: usual } = declared
  if (usual === undefined) return help
  const written = typeof usual === "number" ? usual / (unitSizeOf(declared) ?? 1) : (usual as string)
  return `${help} (${written})`
}
