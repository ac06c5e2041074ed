// What the model is told while a call waits for a yes, and when none came.
import { ToolRefused } from "../errors.ts"
import { type Approvers, describeApprovers } from "../policy/Approvers.ts"
import { TOKEN_ARGUMENT } from "../publish.ts"
import { jsonReply, noticeReply, type Reply } from "../result/Reply.ts"

const REPEAT = `repeat the call with the same arguments and ${TOKEN_ARGUMENT}`
const UNATTENDED = 'An unattended run needs --confirm token (in the library, confirmations.level: "token").'

export function tokenReply(preview: string, token: string): Reply {
  const instructions = `Nothing has changed yet. If the user wants exactly this, ${REPEAT}.`
  const text = `${instructions}\n\n${preview}\n\n${TOKEN_ARGUMENT}: ${token}`
  return {
    ...noticeReply(text, { [TOKEN_ARGUMENT]: token, instructions, preview }),
    confirmation: { token, awaitsPerson: false },
  }
}

export interface Pending {
  readonly token: string
  readonly url: string | undefined
  /** Those who have yet to approve, where that is not the caller. */
  readonly approvers: ReadonlyArray<Approvers>
  /** By which `apply_plan` takes the call up, where it can. */
  readonly id: string | undefined
}

function whatToDo({ url, approvers, id }: Pending): string {
  if (approvers.length > 0) {
    const later = id
      ? `call apply_plan with {"plan": "${id}"}, in this conversation or a new one. With "stop": true that withdraws it`
      : REPEAT
    return `It waits for ${describeApprovers(approvers)}. The user cannot approve it, but can pass approval_url on. That may take hours, so do not poll: tell the user, and go on with other work. When they say that it is approved, ${later}.`
  }
  const where = url
    ? "Ask the user to decide at approval_url."
    : "Ask the user to run `countersign approve` in another terminal. Do not run that command yourself: the decision is theirs."
  return `${where} When they have decided, ${REPEAT}.`
}

/** With a preview for the first call, and without one for a repeat that comes before the decision. */
export function pendingReply(pending: Pending, preview?: string): Reply {
  const { token, url, approvers, id } = pending
  const instructions = `Nothing has changed yet: approval is pending. ${whatToDo(pending)}`
  const fields = [url && `approval_url: ${url}`, `${TOKEN_ARGUMENT}: ${token}`].filter(Boolean).join("\n")
  const text = [instructions, preview, fields].filter(Boolean).join("\n\n")
  return {
    ...noticeReply(text, {
      [TOKEN_ARGUMENT]: token,
      approval_url: url,
      approval: "pending",
      ...(approvers.length > 0 && { waiting_for: describeApprovers(approvers), plan: id && { id } }),
      instructions,
      preview,
    }),
    confirmation: { token, url, awaitsPerson: true },
  }
}

export const declinedReply = (id: string, reason: string | undefined): Reply =>
  jsonReply({
    outcome: { id, state: "declined", reason },
    message: "The call was declined, and nothing was sent. Do not ask again unless the user wants it.",
  })

export const unanswered = (): ToolRefused =>
  new ToolRefused({
    code: "unanswered",
    message: `Nobody answered: the question was dismissed, or the client has no person to ask. Nothing was sent. If the user is there and wants it, make the call again. ${UNATTENDED}`,
  })

export const noPerson = (why: string, remedy: string): ToolRefused =>
  new ToolRefused({
    code: "no_person",
    message: `A person must confirm this call, but ${why}. Nothing was sent. ${remedy}`,
  })

export const orUnattended = (remedy: string): string => `${remedy} ${UNATTENDED}`
