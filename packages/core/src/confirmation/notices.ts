import { ToolRefused } from "../errors.ts"
import type { JsonObject } from "../json.ts"
import { TOKEN_ARGUMENT } from "../publish.ts"
import { jsonReply, noticeReply, type Reply, valueOf } from "../result/Reply.ts"
import type { Entry, History, Outcome, State } from "./Ledger.ts"

const RECENT_MS = 24 * 3_600_000

const timeOf = (milliseconds: number): string => new Date(milliseconds).toISOString()

/** For a person to read. */
const plainTimeOf = (milliseconds: number): string =>
  `${timeOf(milliseconds).slice(0, 19).replace("T", " ")} UTC`

const MAY_HAVE_HAPPENED =
  "The outcome is unknown: the write may have happened. Do not try it again. Check with a read whether it took effect, and tell the user."

/** Beside the search tools it is not listed. */
const STATUS = "confirmation_status (through call_read, if it is not listed)"

const MEANINGS: Record<State, string> = {
  declined: "It was declined, and nothing was sent.",
  dispatched: `It is running now. Ask ${STATUS} for its outcome, and do not start it again.`,
  succeeded: "It already ran, and succeeded.",
  failed: "It already ran, and failed. To try again, start with a call that has no confirmation.",
  unknown: MAY_HAVE_HAPPENED,
}

export const outcomeFields = ({ id, state, tool, status, requestId, claimedAt }: Entry): JsonObject => ({
  id,
  state,
  tool,
  status,
  request_id: requestId,
  at: timeOf(claimedAt),
})

export const meaningOf = ({ state }: Entry): string => MEANINGS[state]

export const recordedReply = (entry: Entry): Reply => ({
  ...jsonReply({
    outcome: outcomeFields(entry),
    message: `This confirmation was used before, so nothing was sent this time. ${meaningOf(entry)}`,
  }),
  isError: entry.state === "failed" || entry.state === "unknown",
})

export const declinedReply = (id: string, reason: string | undefined): Reply =>
  jsonReply({
    outcome: { id, state: "declined", reason },
    message: "The call was declined, and nothing was sent. Do not ask again unless the user wants it.",
  })

export const unknownOutcomeReply = (
  { status, requestId }: Outcome,
  reply: Reply,
  id: string | undefined,
): Reply => ({
  ...reply,
  ...jsonReply({
    error: MAY_HAVE_HAPPENED + (id ? ` ${STATUS} tells whether it has since been settled.` : ""),
    outcome: { id, state: "unknown", status, request_id: requestId },
    cause: valueOf(reply),
  }),
  isError: true,
})

export function tokenReply(preview: string, token: string): Reply {
  const instructions = `Nothing has changed yet. If the user wants exactly this, repeat the call with the same arguments and ${TOKEN_ARGUMENT}.`
  const text = `${instructions}\n\n${preview}\n\n${TOKEN_ARGUMENT}: ${token}`
  return { ...noticeReply(text, { [TOKEN_ARGUMENT]: token, instructions, preview }), confirmation: { token } }
}

/** With a preview for the first call, and without one for a repeat that comes before the decision. */
export function approvalReply(token: string, url: string, preview?: string): Reply {
  const instructions = `Nothing has changed yet: approval is pending. Ask the user to decide at approval_url, then repeat the call with the same arguments and ${TOKEN_ARGUMENT}.`
  const text = [instructions, preview, `approval_url: ${url}\n${TOKEN_ARGUMENT}: ${token}`]
    .filter(Boolean)
    .join("\n\n")
  return {
    ...noticeReply(text, {
      [TOKEN_ARGUMENT]: token,
      approval_url: url,
      approval: "pending",
      instructions,
      preview,
    }),
    confirmation: { token, url },
  }
}

/** The `ledger` command reaches only a ledger that other processes share. */
export function blockedRefusal(entry: Entry, ledgerIsShared = false): ToolRefused {
  const orResolve = ledgerIsShared ? `, or with \`countersign ledger resolve ${entry.id}\`` : ""
  const message =
    entry.state === "dispatched"
      ? `The same call is running now, so it was not started again. Ask ${STATUS} for its outcome.`
      : "The same call was sent before and may have run, so it was not sent again. Check with a read whether it took effect. " +
        `Only a person can allow another try before ${timeOf(entry.blocksUntil)}: when asked in a client that offers elicitation${orResolve}.`
  return new ToolRefused({ code: "blocked", message, details: { outcome: outcomeFields(entry) } })
}

export function warningsFrom({ now, unsettled, succeeded }: History): Array<string> {
  const warnings: Array<string> = []
  if (unsettled && unsettled.claimedAt >= (succeeded?.claimedAt ?? 0)) {
    warnings.push(
      `This call MAY ALREADY HAVE RUN: it was sent at ${plainTimeOf(unsettled.claimedAt)} (confirmation ${unsettled.id}) and its outcome is unknown.`,
    )
  }
  if (succeeded && now - succeeded.claimedAt < RECENT_MS) {
    warnings.push(
      `An identical call already succeeded at ${plainTimeOf(succeeded.claimedAt)} (confirmation ${succeeded.id}).`,
    )
  }
  return warnings
}
