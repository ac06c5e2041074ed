import { stemmer } from "stemmer"

const stopWords = new Set(
  `a an the of to in on at by for from with and or but as is are was were be been being am it its this that these those
  there here i we you he she they us him her them his their our your do does did have has had will would should could
  can may might must so than then too just any some if into about s t ll ve re d m don not no what which how where when
  who why please want need let`.split(/\s+/),
)

const markup = /<[^<>]*>|https?:\/\/\S+/g
const word =
  /\p{Lu}{2,}s(?!\p{Ll})|\p{Lu}+(?!\p{Ll})|\p{Lu}?[\p{Ll}\p{M}]+|[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}]|\p{Lo}[\p{Lo}\p{M}]*/gu

/** The words of prose or of identifiers (`listSSHKeys`, `list_ssh_keys`), in lower case. */
export const words = (text: string): string[] =>
  (text.replace(markup, " ").match(word) ?? []).map((found) => found.toLowerCase())

/** Makes a function from text to the stems of its meaningful words. It remembers stems, which are slow to find. */
export function termReader(): (text: string) => string[] {
  const stems = new Map<string, string>()
  const stem = (form: string) => {
    const known = stems.get(form) ?? stemmer(form)
    stems.set(form, known)
    return known
  }
  return (text) =>
    words(text)
      .filter((form) => !stopWords.has(form))
      .map(stem)
}

/** Short forms that `words` would break up or that prose spells out: `s3` and `oauth2`, and `PR`. */
export const shortForms = (text: string): string[] => [
  ...(text.toLowerCase().match(/(?<![a-z])[a-z]+\d+/g) ?? []),
  ...(text.match(/\b[A-Z]{2}(?=s?\b)/g) ?? []),
]

/** The initials of each two neighbours, so that `PR` finds "pull request". */
export const initials = (terms: readonly string[]): string[] =>
  terms.slice(1).map((term, i) => `${terms[i]?.[0]}${term[0]}`.toUpperCase())
