import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { ApiRequest, ApiResponse, Deadline, NoAnswer } from "./ApiRequest.ts"
import type { Caller } from "./Caller.ts"
import type { ToolRefused } from "./errors.ts"
import type { Upstream } from "./Upstream.ts"

/** The service that sends a request to the API as a caller. */
export class ApiClient extends Context.Service<
  ApiClient,
  {
    /** Sends exactly this request as this caller, a write at most once, and ends by the deadline. */
    send(
      request: ApiRequest,
      upstream: Upstream,
      caller: Caller,
      deadline: Deadline,
    ): Effect.Effect<ApiResponse, NoAnswer | ToolRefused>
    /** Gets the credential that this request will need, renewing it if that is due, and sends nothing to the API. */
    readonly getReady?:
      | ((
          request: ApiRequest,
          upstream: Upstream,
          caller: Caller,
          deadline: Deadline,
        ) => Effect.Effect<void, ToolRefused>)
      | undefined
  }
>()("countersign/ApiClient") {
  /** An API that is a function. */
  static readonly layerMemory = (
    answer: (request: ApiRequest, caller: Caller) => Effect.Effect<ApiResponse, NoAnswer>,
  ): Layer.Layer<ApiClient> =>
    Layer.succeed(ApiClient, {
      send: (request, _upstream, caller) => Effect.suspend(() => answer(request, caller)),
    })
}
