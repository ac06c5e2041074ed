// A notification as a request: in the form of Standard Webhooks, or of a Slack incoming webhook.
import { createHmac } from "node:crypto"
import {
  type Deliver,
  entryIdOf,
  type Fetch,
  isoTime,
  type Notification,
  type Observer,
  plainTime,
  visible,
} from "@countersign/core"
import * as Effect from "effect/Effect"

const TIMEOUT_MS = 10_000

export interface Receiver {
  readonly url: string
  readonly format: "standard" | "slack"
  readonly key: Uint8Array | undefined
  readonly fetch: Fetch
}

const standard = ({ type, id, at, waitingFor, expiresAt, ...about }: Notification) => ({
  type,
  timestamp: isoTime(at),
  data: { id: entryIdOf(id), ...about, waiting_for: waitingFor, expires_at: expiresAt && isoTime(expiresAt) },
})

function sentenceOf({ type, tool, caller, waitingFor, approver, expiresAt = 0, id }: Notification): string {
  const call = `${caller}'s call of ${tool}`
  const sentences: Record<Notification["type"], string> = {
    "approval.requested": `${call} waits for ${waitingFor ?? "their approval"}, until ${plainTime(expiresAt)}.`,
    "approval.approved": `${approver} approved ${call}.`,
    "approval.declined": `${approver} declined ${call}.`,
    "approval.withdrawn": `${call} was withdrawn.`,
    "approval.expired": `${call} expired, and nothing was sent.`,
    "outcome.unknown": `${call} may or may not have happened. Check it, and resolve ledger entry ${id}.`,
  }
  return visible(sentences[type])
}

const escapedForSlack = (text: string) =>
  text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;")

/** Names go in a plain block, where they can neither format, link nor mention. */
function slack(notification: Notification) {
  const sentence = escapedForSlack(sentenceOf(notification).slice(0, 500))
  const link = notification.url && `<${escapedForSlack(notification.url)}|Open in Countersign>`
  const blocks = [
    { type: "plain_text", text: sentence, emoji: false },
    ...(link ? [{ type: "mrkdwn", text: link }] : []),
  ].map((text) => ({ type: "section", text }))
  return { text: link ? `${sentence} ${link}` : sentence, blocks, unfurl_links: false }
}

function signatureOf(
  { type, id: about }: Notification,
  body: string,
  key: Uint8Array,
): Record<string, string> {
  // The same on every try, and with no dot, which parts the signed text.
  const id = `msg_${about}_${type.replace(".", "_")}`
  const timestamp = String(Math.floor(Date.now() / 1000))
  const signature = createHmac("sha256", key).update(`${id}.${timestamp}.${body}`).digest("base64")
  return { "webhook-id": id, "webhook-timestamp": timestamp, "webhook-signature": `v1,${signature}` }
}

export function deliverTo({ url, format, key, fetch }: Receiver, observers: Required<Observer>): Deliver {
  let lastProblem: string | undefined
  // Neither the URL nor an error that may quote it is told, since Slack's is a secret.
  async function problemSending(notification: Notification, stop: AbortSignal) {
    const body = JSON.stringify({ standard, slack }[format](notification))
    const headers = { "content-type": "application/json", ...(key && signatureOf(notification, body, key)) }
    const signal = AbortSignal.any([stop, AbortSignal.timeout(TIMEOUT_MS)])
    const response = await fetch(url, { method: "POST", headers, body, signal, redirect: "manual" })
    await response.body?.cancel()
    return response.ok ? undefined : `answered ${response.status}`
  }
  return Effect.fnUntraced(function* (notification) {
    const problem = yield* Effect.promise((stop) =>
      problemSending(notification, stop).catch(() => "did not answer"),
    )
    if (problem && problem !== lastProblem)
      observers.onNotice(`The receiver of --notify ${problem}. Each event is tried again for 24 hours.`)
    lastProblem = problem
    return problem === undefined
  })
}
