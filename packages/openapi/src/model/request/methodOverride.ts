import { type ApiRequest, entriesOf, type Json, keysOf, memberOf } from "@countersign/core"
import { listOf, objectOf, textOf } from "../loose.ts"
import { essenceOf, isJsonType } from "../mediaTypes.ts"
import { textOfValue } from "./styles.ts"

/** A header, query parameter or body field that has a server take the request for one of another method. */
export interface MethodOverride {
  /** As an argument, such as `body._method`. */
  readonly field: string
  /** In upper case. */
  readonly method: string
}

/** `_method` of Rails, Laravel and Spring (PHP reads `.method` as that), Google's `$httpMethod`, and the headers. */
const isOverrideName = (name: string): boolean =>
  /^ *([_.$](http_?)?method|(x[-_])?(http[-_])?method[-_]override|x[-_]http[-_]method)(\[.*)?$/i.test(name)

const mayOverride = (text: string): boolean => /method/i.test(text)

const formFields = (text: string): Array<[string, Json]> => [...new URLSearchParams(text)]

/** The fields that a server finds in the body, also in one that the caller wrote out as text or as a file. */
function bodyFields({ body, headers }: ApiRequest): Array<[string, Json]> {
  if (!body) return []
  if (body.isJson) {
    const fields = objectOf(body.shown)
    return keysOf(fields)
      .filter(mayOverride)
      .map((name) => [name, fields[name] ?? null])
  }
  const type = essenceOf(headers["content-type"] ?? "")
  const parts = listOf(body.shown)
  if (parts.length > 0)
    return parts.map((part) => [textOf(memberOf(part, "name")), textOf(memberOf(part, "text"))])
  const text = () => Buffer.from(body.bytes).toString()
  if (type.endsWith("urlencoded")) return formFields(text())
  if (type.startsWith("multipart/"))
    return [
      ...text().matchAll(/\bname="?([^";\r\n]{1,40})"?(?:[^\n]{0,200}\n){1,4}?\r?\n([^\r\n]{0,40})/g),
    ].map(([, name = "", value = ""]) => [name, value])
  try {
    return isJsonType(type) ? entriesOf(objectOf(JSON.parse(text()))) : []
  } catch {
    return []
  }
}

/** Read from the finished request, so that it does not matter which argument put an override there. */
export function methodOverridesIn(request: ApiRequest): Array<MethodOverride> {
  const { path, headers, body } = request
  // A plain read pays for no more than this.
  if (!body && !mayOverride(path) && !Object.keys(headers).some(mayOverride)) return []
  const query = path.includes("?") ? formFields(path.slice(path.indexOf("?"))) : []
  return Object.entries({ headers: Object.entries(headers), query, body: bodyFields(request) })
    .flatMap(([group, fields]) =>
      fields
        .filter(([name]) => isOverrideName(name))
        .flatMap(([name, value]) =>
          [value ?? []]
            .flat()
            .flatMap((one) => textOfValue(one).split(","))
            .map((method) => ({ field: `${group}.${name}`, method: method.trim().toUpperCase() })),
        ),
    )
    .filter(({ method }) => method !== "" && method !== request.method)
}

/**
 * Whether the API might write although it is asked for a dry run. Another method's operation may know none, and
 * Kubernetes ignores the query of a DELETE that has a body.
 */
export const mayIgnoreDryRun = (request: ApiRequest): boolean =>
  (request.method === "DELETE" && request.body !== undefined) || methodOverridesIn(request).length > 0
