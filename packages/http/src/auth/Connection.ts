import { type Caller, type Credential, type Fetch, fixedCredential, type JsonObject } from "@countersign/core"
import * as Effect from "effect/Effect"
import { type Refusal, unavailable } from "../Refusal.ts"

/** How a caller reaches the API. With neither a credential nor a `fetch`, requests to it are anonymous. */
export interface Connection {
  readonly credential?: string | Credential | undefined
  /** Carries an already verified identity to the API, in process. */
  readonly fetch?: Fetch | undefined
  readonly defaults?: JsonObject | undefined
}

export const connected = ({ credential, fetch, defaults }: Connection): Pick<Caller, keyof Connection> => ({
  credential: typeof credential === "string" ? fixedCredential(credential) : credential,
  fetch,
  defaults,
})

/** Runs an application's part in authentication. If that throws, nobody knows that the credential is bad. */
export const askApplication = <A>(ask: () => A | Promise<A>): Effect.Effect<A, Refusal> =>
  Effect.tryPromise({
    try: async () => ask(),
    catch: (cause) => unavailable("The credential could not be checked. Try again shortly.", cause),
  })
