import type { Rule } from "@countersign/library"
import { CREDENTIAL_FLAGS, DOCUMENT_FLAGS, NETWORK_FLAGS, TOOL_FLAGS } from "./apiFlags.ts"
import { CONFIRMATION_FLAGS } from "./confirmationFlags.ts"
import type { Flags, Values } from "./Flag.ts"
import { LISTENER_FLAGS, OAUTH_FLAGS } from "./httpFlags.ts"

/** The settings of `serve`, under the headings of its help. */
export const SERVE_GROUPS = {
  Document: DOCUMENT_FLAGS,
  Tools: TOOL_FLAGS,
  Credential: CREDENTIAL_FLAGS,
  Calls: NETWORK_FLAGS,
  Confirmation: CONFIRMATION_FLAGS,
  HTTP: LISTENER_FLAGS,
  "HTTP with OAuth": OAUTH_FLAGS,
} satisfies Record<string, Flags>

type Groups = typeof SERVE_GROUPS
type AllOf<Union> = (Union extends unknown ? (one: Union) => void : never) extends (all: infer All) => void
  ? All
  : never

export const SERVE_FLAGS: Flags = Object.assign({}, ...Object.values(SERVE_GROUPS))

/** Flags laid over the config file. */
export type Settings = AllOf<{ [Heading in keyof Groups]: Values<Groups[Heading]> }[keyof Groups]> & {
  /** Only the config file has these. */
  readonly rules?: ReadonlyArray<Rule>
  /** The file and line of a value from there, by the setting's name, a space and the value. */
  readonly places?: ReadonlyMap<string, string>
}
