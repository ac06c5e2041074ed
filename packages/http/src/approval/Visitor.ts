import type { Approvers } from "@countersign/core"
import type { Account } from "./html.ts"

/** Someone who has shown that an approval is theirs to see. */
export interface Visitor {
  /** The approval's id, and the address of its page. */
  readonly id: string
  readonly link: string
  readonly inbox: string
  /** What only a page shown to this visitor holds. */
  readonly csrf: string
  /** What the ledger calls them as its approver. */
  readonly name: string | undefined
  /** Those of the call's approvers that they are among. With none, they are its caller. */
  readonly among: ReadonlyArray<Approvers>
  /** Absent where nobody signs in. */
  readonly account?: Account | undefined
}
