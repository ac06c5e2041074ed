import { didYouMean, InvalidSettings, isObject } from "@countersign/core"

const KINDS = {
  string: "a string",
  number: "a number",
  boolean: "true or false",
  function: "a function",
  object: "an object",
}

/** What an option must plainly be. A `list` also takes its one item bare, and `any` is checked where it is used. */
type Shape = keyof typeof KINDS | "list" | "any"

/** Every key of `Options`, so that an option cannot be added and left out here. */
export type Shapes<Options> = { readonly [Key in keyof Options]-?: Shape }

/**
 * The options without those that are null, and with each list a list. Code that the compiler has not seen may misspell
 * `readOnly`, and that must not pass. Throws `InvalidSettings`, which never repeats a value.
 */
export function shaped<Options extends object>(
  options: Options,
  shapes: Readonly<Record<string, Shape>>,
  where: string,
  advice: (key: string) => string | undefined = () => undefined,
): Options {
  const invalid = (message: string) => new InvalidSettings({ message })
  if (!isObject(options)) throw invalid(`Give ${where} an object.`)
  const given: Array<[string, unknown]> = Object.entries(options)
  const entries = given.flatMap(([key, value]) => {
    if (value === undefined || value === null) return []
    const shape = Object.hasOwn(shapes, key) ? shapes[key] : undefined
    if (!shape) {
      const hint = advice(key) ?? didYouMean(key, Object.keys(shapes))
      throw invalid(`${JSON.stringify(key)} is not an option of ${where}.${hint}`)
    }
    if (shape === "list") return [[key, value instanceof Set ? [...value] : [value].flat()]]
    if (shape === "any" || (typeof value === shape && !Array.isArray(value))) return [[key, value]]
    throw invalid(`The option ${key} of ${where} must be ${KINDS[shape]}.`)
  })
  return Object.fromEntries(entries)
}
