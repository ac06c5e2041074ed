import { type Approvers, type Credential, type Declaration, setting } from "@countersign/core"
import type { SignInProviderOptions } from "@countersign/oauth"
import type { FieldsFor } from "./decodeOptions.ts"

const { boolean, list, map, object, oneOrMore, record, required, text } = setting

/** The provider at which a team signs in, and whose tokens the API takes. */
export interface SignInOptions extends SignInProviderOptions {
  /** Claims and their values, of which a person needs one. By default, whoever can sign in there is let in. */
  readonly allow?: Approvers | undefined
  /** Fetches no client's metadata document, so that each assistant registers. */
  readonly offline?: boolean | undefined
  /** With `apis`: the one that takes this provider's tokens. */
  readonly api?: string | undefined
  /** With `apis`: those that get a credential of the server's, or with `false` none. It needs `allow`. */
  readonly services?: Readonly<Record<string, string | Credential | false>> | undefined
}

const PROVIDER_FIELDS: FieldsFor<SignInProviderOptions> = {
  provider: required(text()),
  clientId: required(text()),
  clientSecret: text(),
  scopes: list(text()),
  audience: text(),
  authorizationEndpoint: text(),
  tokenEndpoint: text(),
  whoAmI: text(),
}

const FIELDS: FieldsFor<SignInOptions> = {
  ...PROVIDER_FIELDS,
  allow: map(oneOrMore(text())),
  offline: boolean(),
  api: text(),
  services: object(),
}

export const SIGN_IN = record(FIELDS) as Declaration<SignInOptions, never>
export const SIGN_IN_AT_API = record(PROVIDER_FIELDS) as Declaration<SignInProviderOptions, never>
