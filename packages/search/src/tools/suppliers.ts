import type { JsonObject, Tool } from "@countersign/core"

/** For each path value that a tool takes, the read that most likely lists it. Nothing if there is none. */
export type Suppliers = (tool: Tool, pathValues: ReadonlyArray<string>) => JsonObject | undefined

interface Lister {
  readonly api: string | undefined
  readonly name: string
  readonly segments: ReadonlyArray<string>
}

const isVariable = (segment: string): boolean => segment.includes("{")

const segmentsOf = (path: string): Array<string> =>
  path
    .replace(/[?#].*/, "")
    .split("/")
    .filter(Boolean)

/** The reads of a collection, such as `GET /issues` and `POST /issues/search`, by the collection's name. */
function listersIn(tools: ReadonlyArray<Tool>): Map<string, Array<Lister>> {
  const listers = new Map<string, Array<Lister>>()
  for (const { name, effect, endpoint } of tools) {
    if (!endpoint || endpoint.deprecated) continue
    const segments = segmentsOf(endpoint.path)
    const searches = /^(search|list)$/.test(segments.at(-1) ?? "") && /^(GET|POST)$/.test(endpoint.method)
    if (searches) segments.pop()
    const collection = segments.at(-1)
    if (
      !collection ||
      isVariable(collection) ||
      !(searches || (endpoint.method === "GET" && effect === "read"))
    )
      continue
    const others = listers.get(collection) ?? []
    if (others.length === 0) listers.set(collection, others)
    others[searches ? "push" : "unshift"]({ api: endpoint.api, name, segments })
  }
  return listers
}

export function suppliersAmong(tools: ReadonlyArray<Tool>): Suppliers {
  const listers = listersIn(tools)

  /** The list at the path before the variable, or else the nearest one of that name that needs no other value. */
  function supplierAt(api: string | undefined, before: ReadonlyArray<string>): string | undefined {
    const upToName = before.slice(0, before.findLastIndex((segment) => !isVariable(segment)) + 1)
    const shared = ({ segments }: Lister) => {
      const differs = segments.findIndex(
        (own, at) => own !== upToName[at] && !(isVariable(own) && isVariable(upToName[at] ?? "")),
      )
      return differs < 0 ? segments.length : differs
    }
    return (listers.get(upToName.at(-1) ?? "") ?? [])
      .filter((lister) => lister.api === api && !lister.segments.slice(shared(lister)).some(isVariable))
      .toSorted((a, b) => shared(b) - shared(a) || a.segments.length - b.segments.length)[0]?.name
  }

  return ({ name, endpoint }, pathValues) => {
    const segments = segmentsOf(endpoint?.path ?? "")
    const found = segments.flatMap((segment, at) => {
      const variable = /^\{\+?([^{}=]+)/.exec(segment)?.[1] ?? ""
      const supplier = pathValues.includes(variable)
        ? supplierAt(endpoint?.api, segments.slice(0, at))
        : undefined
      return supplier && supplier !== name ? [[variable, supplier]] : []
    })
    return found.length > 0 ? Object.fromEntries(found) : undefined
  }
}
