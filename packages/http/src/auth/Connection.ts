import { type Caller, type Credential, type Fetch, fixedCredential, type JsonObject } from "@countersign/core"
import * as Effect from "effect/Effect"
import { type Refusal, unavailable } from "../Refusal.ts"

/** How a caller reaches the API. With neither a credential nor a `fetch`, requests to it are anonymous. */
export interface Connection {
  readonly credential?: string | Credential | undefined
  /** Carries an already verified identity to the API, in process. */
  readonly fetch?: Fetch | undefined
  /** With several APIs, the credential for each, by its name. */
  readonly credentials?: Readonly<Record<string, string | Credential | undefined>> | undefined
  readonly defaults?: JsonObject | undefined
}

export const asCredential = (given: string | Credential | undefined): Credential | undefined =>
  typeof given === "string" ? fixedCredential(given) : given

export const connected = ({
  credential,
  credentials,
  fetch,
  defaults,
}: Connection): Pick<Caller, "credential" | "atApis" | "fetch" | "defaults"> => ({
  credential: asCredential(credential),
  atApis:
    credentials &&
    Object.fromEntries(
      Object.entries(credentials).map(([api, given]) => [api, { credential: asCredential(given) }]),
    ),
  fetch,
  defaults,
})

/** Runs an application's part in authentication. If that throws, nobody knows that the credential is bad. */
export const askApplication = <A>(ask: () => A | Promise<A>): Effect.Effect<A, Refusal> =>
  Effect.tryPromise({
    try: async () => ask(),
    catch: (cause) => unavailable("The credential could not be checked. Try again shortly.", cause),
  })
