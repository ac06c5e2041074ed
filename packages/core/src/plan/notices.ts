// What the model is told of a step that the ledger already knows, or that did not end well.
import { ToolRefused } from "../errors.ts"
import { type DetailedEntry, MAY_HAVE_HAPPENED, meaningOf, outcomeFields } from "../ledger/Details.ts"
import type { Outcome } from "../ledger/Entry.ts"
import type { Sharing } from "../ledger/Ledger.ts"
import { isoTime } from "../ledger/time.ts"
import { jsonReply, type Reply, valueOf } from "../result/Reply.ts"
import type { Step } from "../Tool.ts"

export const nameOfStep = ({ request, tool }: Step): string =>
  request ? `${request.method} ${request.path}` : tool.name

/** A refusal that says which step of a job it is about. */
export const ofStep =
  (number: number) =>
  ({ code, message, details, rule }: ToolRefused): ToolRefused =>
    new ToolRefused({ code, details, rule, message: `Step ${number}: ${message}` })

export const recordedReply = (entry: DetailedEntry): Reply => ({
  ...jsonReply({
    outcome: outcomeFields(entry),
    message: `This confirmation was used before, so this repeat was not sent. ${meaningOf(entry)}`,
  }),
  isError: entry.state === "failed" || entry.state === "unknown" || entry.state === "not_sent",
})

export const unknownOutcomeReply = ({ status, requestId }: Outcome, reply: Reply, id: string): Reply => ({
  facts: reply.facts,
  ...jsonReply({
    error: `${MAY_HAVE_HAPPENED} confirmation_status tells whether it has since been settled.`,
    outcome: { id, state: "unknown", status, request_id: requestId },
    cause: valueOf(reply),
  }),
  isError: true,
})

export function blockedRefusal(entry: DetailedEntry, { kind }: Sharing): ToolRefused {
  // The `ledger` command cannot reach into a process.
  const orResolve = kind === "process" ? "" : `, or with \`countersign ledger resolve ${entry.id}\``
  const message =
    entry.state === "dispatched"
      ? "The same call was claimed and may be running now, so it was not started again. Ask confirmation_status for its outcome."
      : "The same call was sent before and may have run, so it was not sent again. Check with a read whether it took effect. " +
        `Only a person can allow another try before ${isoTime(entry.blocksUntil)}: when they are asked${orResolve}.`
  return new ToolRefused({ code: "blocked", message, details: { outcome: outcomeFields(entry) } })
}

export const changedRefusal = (what: string, how: string, since = "the preview"): ToolRefused =>
  new ToolRefused({
    code: "changed",
    message: `${what} was not sent, because of a change since ${since}: ${how}. If the user still wants it, start again for a new preview.`,
  })

export const expiredRefusal = (): ToolRefused =>
  new ToolRefused({
    code: "invalid_confirmation",
    message:
      "The confirmation has expired, so the yes came too late and nothing was sent. Tell the user, and make the call again without it for a new preview.",
  })
