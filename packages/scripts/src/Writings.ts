import { type ApiRequest, planOf, type Step, urlWithoutQuery } from "@countersign/core"

/** Where a script's writes will go, by which to tell a read that would not see them. */
export interface Writings {
  add(step: Step, number: number): void
  /** The number of a step that would change what this read gives. */
  bearingOn(read: ApiRequest): number | undefined
}

const urlOf = (request: ApiRequest) => urlWithoutQuery(request).replace(/\/$/, "")

const parentOf = (url: string) => url.slice(0, Math.max(0, url.lastIndexOf("/")))

export function makeWritings(): Writings {
  const changed = new Map<string, number>()
  /** What is replaced or deleted takes all below it along. */
  const replaced = new Map<string, number>()
  return {
    add(step, number) {
      for (const { request, tool } of planOf(step)) {
        if (!request || tool.effect === "read") continue
        const url = urlOf(request)
        changed.set(url, number)
        // Adding to a collection leaves its owner and its other items as they are.
        if (request.method === "POST" && !tool.endpoint?.path.endsWith("}")) continue
        changed.set(parentOf(url), number)
        if (request.method === "DELETE") replaced.set(url, number)
      }
    },
    bearingOn(read) {
      const url = urlOf(read)
      let number = changed.get(url)
      for (let above = parentOf(url); !number && above !== ""; above = parentOf(above))
        number = replaced.get(above)
      return number
    },
  }
}
