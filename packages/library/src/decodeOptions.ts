import {
  type Declaration,
  decode,
  type Decoding,
  type Fields,
  fieldName,
  InvalidSettings,
  setting,
} from "@countersign/core"

/** A table that declares every key of `Options`, so that none can be added to the type and left unchecked. */
export type FieldsFor<Options> = { readonly [Key in keyof Options]-?: Declaration }

/**
 * The options without those that are null, and with each list a list. Code that the compiler has not seen may misspell
 * `readOnly`, and that must not pass. Throws `InvalidSettings`.
 */
export function decodeOptions<Options extends object>(
  given: Options,
  fields: Fields,
  owner: string,
  adviceOn?: Decoding["adviceOn"],
): Options {
  const { value, misfits } = decode(setting.record(fields), given, { adviceOn })
  if (misfits.length === 0) return value as Options
  const lines = misfits.map(({ steps, problem }) =>
    steps.length > 0 ? `The option ${fieldName(steps)} of ${owner} ${problem}` : `Give ${owner} an object.`,
  )
  throw new InvalidSettings({ message: lines.join("\n") })
}
