/** The type without its parameters, in lower case. */
export function essenceOf(mediaType: string): string {
  const end = mediaType.indexOf(";")
  return (end < 0 ? mediaType : mediaType.slice(0, end)).trim().toLowerCase()
}

export const isJsonType = (essence: string): boolean => /[/+]json$|\/x-amz-json|^json$/.test(essence)

export const isJsonLinesType = (essence: string): boolean => /ndjson$|jsonl(ines)?$|json-seq$/.test(essence)

export const isYamlType = (essence: string): boolean => /[/+-]ya?ml$/.test(essence)

export const isTextType = (essence: string): boolean =>
  /^text\/|[/+](xml|csv|graphql|javascript|sql|toml|jwt|x-www-form-urlencoded|x-pem-file|sparql-query)$/.test(
    essence,
  ) ||
  isYamlType(essence) ||
  isJsonLinesType(essence)

/** One that can be sent as a header. */
export const MEDIA_TYPE: RegExp = /^[\w.+-]+\/[\w.+-]+(;[ -~]*)?$/
