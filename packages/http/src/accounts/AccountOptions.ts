import type { LookupFunction } from "node:net"
import type { Account, Approvers, Fetch } from "@countersign/core"
import type { SignInProvider, SignInProviderOptions } from "@countersign/oauth"
import type { PageSignIn } from "../approval/WebOptions.ts"

/** A provider at which people have accounts. */
export interface Site {
  readonly options: SignInProviderOptions
  readonly provider: SignInProvider
  /** The API that gets its tokens. A server's only API has the empty name. Absent if it only says who people are. */
  readonly api: string | undefined
  /** The claims of which a person needs one. Without it, everyone who can sign in there is let in. */
  readonly allow?: Approvers | undefined
}

/** The provider at which a team signs in. With it, we are the assistants' authorization server. */
export interface TeamSignIn extends Site {
  readonly resource: string
  /** Set when clients' metadata documents are out of reach, so that they must register. */
  readonly offline: boolean
  /** The APIs that are called with a credential of the server's, by name. */
  readonly services: Readonly<Record<string, Account>>
}

/** For a server that keeps people's own tokens. */
export interface AccountOptions {
  readonly pages: PageSignIn
  readonly team: TeamSignIn | undefined
  /** The APIs at which a person connects their account when a call first needs it. */
  readonly further: ReadonlyArray<Site & { readonly api: string }>
  /** A `fetch` that finds each host in this way, unless it goes through a proxy. */
  readonly fetchAt: (lookup: LookupFunction) => Fetch
}

/** Few servers keep tokens, so the code is loaded only for them. */
export const loadAccounts = (): Promise<typeof import("./accounts.ts")> => import("./accounts.ts")

export const loadLinks = (): Promise<typeof import("./links.ts")> => import("./links.ts")
