import type { Stored } from "@countersign/core"
import type { HttpAnswer } from "@countersign/mcp"
import type { Arrival } from "./arrival.ts"
import type { Returned, Session } from "./sessions.ts"

export interface PageRequest {
  readonly arrival: Arrival
  readonly session: Session | undefined
  readonly form: URLSearchParams | undefined
  /** Has the visitor sign in at the provider, and then come back to this page. */
  readonly signIn: () => Stored<HttpAnswer>
}

/** The further pages of a server that keeps people's own tokens. They share the approval pages' sign-in. */
export interface AccountPages {
  answer(request: PageRequest): Stored<HttpAnswer>
  /** Told of each sign-in on another page. It gives what to tell someone who is not let in. */
  admit(returned: Returned): Stored<string | undefined>
}
