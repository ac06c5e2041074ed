import { type Call, type CatalogUnavailable, Observers, Pipeline, type Toolset } from "@countersign/core"
import type {
  CallToolResult,
  Implementation,
  InputRequiredResult,
  ProtocolError,
} from "@modelcontextprotocol/server"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type * as Fiber from "effect/Fiber"
import * as Layer from "effect/Layer"
import { KnownListing, type Listing, listingOf } from "./Listing.ts"
import { makeOpenQuestions } from "./openQuestions.ts"
import { defaultUriOf, type Resources, resourcesBy } from "./resources.ts"
import { callResult, protocolError } from "./results.ts"

export interface McpOptions {
  readonly info: Implementation
  /** The resource URI of an operation's path. */
  readonly resourceUri?: ((path: string) => string) | undefined
}

/** The pipeline in the protocol's terms. The SDK's handlers and the shortcut both end here. */
export class Mcp extends Context.Service<
  Mcp,
  {
    readonly info: Implementation
    readonly pipeline: Pipeline["Service"]
    readonly listing: Effect.Effect<Listing, CatalogUnavailable>
    readonly resources: Effect.Effect<Resources, CatalogUnavailable>
    callTool(call: Call): Effect.Effect<CallToolResult | InputRequiredResult, ProtocolError>
    /** Starts an effect with the server's logger, tracer and clock. */
    fork<A, E>(effect: Effect.Effect<A, E>, options?: Effect.RunOptions): Fiber.Fiber<A, E>
    readonly onDefect: (cause: unknown) => void
  }
>()("countersign/Mcp") {
  static readonly layer = ({ info, resourceUri }: McpOptions): Layer.Layer<Mcp, never, Pipeline> =>
    Layer.effect(
      Mcp,
      Effect.gen(function* () {
        const [pipeline, observers, known] = [yield* Pipeline, yield* Observers, yield* KnownListing]
        const uriOf = resourceUri ?? defaultUriOf
        const resourcesOf: (toolset: Toolset) => Resources = resourcesBy(uriOf)
        const openQuestions = makeOpenQuestions()
        const current = Effect.map(pipeline.toolset, (toolset) => listingOf(toolset, resourcesOf))
        let listing = known ? Effect.succeed(known) : current
        pipeline.onToolsChanged?.(() => (listing = current))
        return {
          info,
          pipeline,
          listing: Effect.suspend(() => listing),
          resources: Effect.map(pipeline.toolset, resourcesOf),
          callTool(call) {
            const withOpenQuestions = openQuestions(call)
            return Effect.mapBoth(pipeline.call(call), {
              onFailure: protocolError,
              onSuccess: (answer) => callResult(withOpenQuestions(answer), uriOf),
            })
          },
          fork: Effect.runForkWith(yield* Effect.context()),
          onDefect: (cause) => observers.onDefect(cause, "mcp"),
        }
      }),
    )
}
