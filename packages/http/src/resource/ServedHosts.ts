import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"

/** Whether a host is ours. `tenantId` is what a token's tenant claim calls it, where that is not the host. */
export type Served = boolean | { readonly tenantId: string }

/** Which hosts are ours. A host is in lower case, without its default port. */
export class ServedHosts extends Context.Service<
  ServedHosts,
  {
    /** It is interrupted when the client leaves. A failure answers 503. */
    serves(host: string): Effect.Effect<Served, unknown>
  }
>()("countersign/ServedHosts") {
  static readonly layerList = (hosts: ReadonlyArray<string>): Layer.Layer<ServedHosts> => {
    // An entry is `host` or `host=tenantId`.
    const served = new Map(
      hosts.map((entry) => {
        const [host = "", tenantId] = entry.split(/=(.*)/)
        return [host.toLowerCase().replace(/:(?:80|443)$/, ""), tenantId ? { tenantId } : true]
      }),
    )
    return Layer.succeed(ServedHosts, { serves: (host) => Effect.succeed(served.get(host) ?? false) })
  }

  static readonly layerFunction = (
    serves: (host: string, signal: AbortSignal) => Served | Promise<Served>,
  ): Layer.Layer<ServedHosts> =>
    Layer.succeed(ServedHosts, {
      serves: (host) =>
        Effect.tryPromise({ try: async (signal) => serves(host, signal), catch: (cause) => cause }),
    })
}
