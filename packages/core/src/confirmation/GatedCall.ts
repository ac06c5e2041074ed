import type { Call, Answer } from "../Call.ts"
import type { Identity } from "../Caller.ts"
import type { Reply } from "../result/Reply.ts"
import type { CallContext, PreparedCall, Tool } from "../Tool.ts"
import type { Subject } from "./Challenge.ts"

/** A destructive call as the gate sees it. */
export interface GatedCall {
  readonly tool: Tool
  readonly call: Call
  readonly prepared: PreparedCall
  readonly context: CallContext
  readonly identity: Identity
  readonly subject: Subject
  readonly intent: string
}

/** A reply that is yet to be shaped, or something to put to the person. */
export type GateAnswer = Reply | Exclude<Answer, { readonly kind: "result" }>
