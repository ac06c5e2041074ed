import { isObject, type JsonObject, type ToolApi, ToolRefused } from "@countersign/library"
import * as DateTime from "effect/DateTime"
import * as Effect from "effect/Effect"
import type { Answer, AnswerKind, Operation } from "../assumptions.ts"
import type { Dialect, Parameters } from "../Dialect.ts"

const MAX_PAGES = 50

/** How many requests one tool call makes at a time, for each property. */
export const AT_ONCE = { concurrency: 8 } as const

export type Request = { readonly [Place in "path" | "query" | "body"]?: Parameters }

/** One call's view of the instance: in our names, and in the call's workspace. */
export class Desk {
  readonly #dialect: Dialect
  readonly #api: ToolApi["effect"]
  readonly #workspace: string | undefined
  readonly #stops = new Set<string>()

  constructor(dialect: Dialect, api: ToolApi, workspace: string | undefined) {
    this.#dialect = dialect
    this.#api = api.effect
    this.#workspace = workspace
  }

  /** For a tool's answer: whether every list was read to its end, and why not. */
  get completeness(): JsonObject {
    return this.#stops.size === 0
      ? { complete: true }
      : { complete: false, stopped_because: [...this.#stops] }
  }

  /** The items of every page, as the instance gives them. */
  pages(operation: Operation, query: Parameters): Effect.Effect<ReadonlyArray<unknown>, ToolRefused> {
    const name = this.#dialect.operation(operation)
    return Effect.gen({ self: this }, function* () {
      const { body, response } = yield* this.#api.call(name, {
        ...this.#arguments({ query }),
        pages: MAX_PAGES,
      })
      const { data, next_cursor } = yield* this.#dialect.read("page", body)
      const why = isObject(response.pages) ? response.pages.stopped_because : undefined
      if (next_cursor || why)
        this.#stops.add(`${name}: ${typeof why === "string" ? why : "more pages remain"}`)
      return data
    })
  }

  list<Kind extends AnswerKind>(
    kind: Kind,
    operation: Operation,
    query: Parameters,
  ): Effect.Effect<Array<Answer<Kind>>, ToolRefused> {
    return Effect.flatMap(
      this.pages(operation, query),
      Effect.forEach((item) => this.#dialect.read(kind, item)),
    )
  }

  /** A refusal is part of the answer, and does not fail the call. */
  part<Kind extends AnswerKind>(
    kind: Kind,
    operation: Operation,
    request: Request,
  ): Effect.Effect<{ readonly found?: Answer<Kind>; readonly refusal?: JsonObject }, ToolRefused> {
    return Effect.gen({ self: this }, function* () {
      const answer = yield* this.#api.part(this.#dialect.operation(operation), this.#arguments(request))
      return answer.ok ? { found: yield* this.#dialect.read(kind, answer.body) } : { refusal: answer.refusal }
    })
  }

  /** Answers for the named property, or else for each one of the workspace. */
  atProperties(
    id: string | undefined,
    answer: (property: Answer<"property">) => Effect.Effect<object, ToolRefused>,
  ): Effect.Effect<object, ToolRefused> {
    return Effect.gen({ self: this }, function* () {
      const all = yield* this.list("property", "properties.list", {})
      const chosen = all.filter((property) => id === undefined || property.id === id)
      if (id !== undefined && chosen.length === 0) {
        const message = "No property that the caller reaches in this workspace has that id."
        return yield* new ToolRefused({
          code: "unknown_property",
          message,
          details: { properties: all, ...this.completeness },
        })
      }
      const properties = yield* Effect.forEach(
        chosen,
        (property) => Effect.map(answer(property), (found) => ({ ...property, ...found })),
        AT_ONCE,
      )
      return { properties, ...this.completeness }
    })
  }

  #arguments(request: Request): JsonObject {
    return argumentsOf(this.#dialect, request, this.#workspace)
  }
}

export const argumentsOf = (
  dialect: Dialect,
  request: Request,
  workspace_id: string | undefined,
): JsonObject => ({
  ...Object.fromEntries(Object.entries(request).map(([place, ours]) => [place, dialect.parameters(ours)])),
  workspace_id,
})

/** The date on the property's own wall. */
export const todayAt = ({ time_zone: timeZone }: Answer<"property">, now: Date): string =>
  DateTime.formatIsoDate(DateTime.makeZonedUnsafe(now, { timeZone }))
