import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"

/** Which hosts are ours. A host is in lower case, without its default port. */
export class ServedHosts extends Context.Service<
  ServedHosts,
  {
    /** It is interrupted when the client leaves. A failure answers 503. */
    serves(host: string): Effect.Effect<boolean, unknown>
  }
>()("countersign/ServedHosts") {
  static readonly layerList = (hosts: ReadonlyArray<string>): Layer.Layer<ServedHosts> => {
    const served = new Set(hosts.map((host) => host.toLowerCase().replace(/:(?:80|443)$/, "")))
    return Layer.succeed(ServedHosts, { serves: (host) => Effect.succeed(served.has(host)) })
  }

  static readonly layerFunction = (
    serves: (host: string, signal: AbortSignal) => boolean | Promise<boolean>,
  ): Layer.Layer<ServedHosts> =>
    Layer.succeed(ServedHosts, {
      serves: (host) =>
        Effect.tryPromise({ try: async (signal) => serves(host, signal), catch: (cause) => cause }),
    })
}
