// What became of an approval, as the ledger has it.
import {
  type Decided,
  type DetailedEntry,
  needsOthers,
  plainTime,
  type Standing,
  type State,
  visible,
} from "@countersign/core"
import { html } from "hono/html"
import { type Account, isolated, type Markup, type Page, page, warningBox, withdrawForm } from "./html.ts"
import { timeLeft } from "./timeLeft.ts"
import type { Visitor } from "./Visitor.ts"

interface Verdict {
  readonly title: string
  readonly tone: "good" | "bad" | "doubt" | "neutral"
  readonly text: string
}

const ASK_AGAIN = "If you still want it, ask your assistant to make the call again."
const CHECK = "Check in the application itself before anyone tries again."

const OF_CALL: Record<State, Verdict> = {
  dispatched: { title: "Running", tone: "neutral", text: "It was approved, and is running now." },
  succeeded: { title: "Done", tone: "good", text: "It was approved, ran once, and succeeded." },
  failed: { title: "Failed", tone: "bad", text: "It was approved and ran once, but it failed." },
  unknown: {
    title: "Outcome unknown",
    tone: "doubt",
    text: `It was approved, but no clear answer came back, so it may or may not have happened. ${CHECK}`,
  },
  not_sent: { title: "Not sent", tone: "bad", text: "It was approved, but was stopped before it was sent." },
  declined: {
    title: "Declined",
    tone: "neutral",
    text: "Nothing was sent, and the assistant cannot use this approval.",
  },
}

/** Some of a plan's steps may have run although the whole did not succeed. */
const OF_PLAN: Record<State, Verdict> = {
  ...OF_CALL,
  failed: {
    title: "Stopped",
    tone: "bad",
    text: "It was approved, but did not finish. What succeeded stays done.",
  },
  unknown: { ...OF_CALL.unknown, text: `It was approved, but we cannot tell how it ended. ${CHECK}` },
}

const STEP_STATES: Record<State, string> = {
  succeeded: "succeeded",
  dispatched: "running",
  failed: "failed",
  unknown: "unknown",
  not_sent: "not sent",
  declined: "not sent",
}

const EXPIRED: Verdict = {
  title: "Expired",
  tone: "neutral",
  text: `The time ran out, and nothing was sent under this approval, as far as the ledger goes back. ${ASK_AGAIN}`,
}

const FORGOTTEN: Verdict = {
  title: "Expired",
  tone: "neutral",
  text: `The time ran out with nothing sent, unless this server has restarted since: its ledger is in memory. ${ASK_AGAIN}`,
}

const WITHDRAWN: Verdict = {
  title: "Withdrawn",
  tone: "neutral",
  text: "Its caller took it back, and nothing was sent.",
}

function verdictOf({ decision, entry }: Standing, isCaller: boolean): Verdict {
  if (entry?.isWithdrawn) return WITHDRAWN
  if (entry) return (entry.steps ? OF_PLAN : OF_CALL)[entry.state]
  if (decision.kind === "declined") return OF_CALL.declined
  if (decision.kind !== "approved") return EXPIRED
  if (!isCaller) {
    const text = `Nothing was sent yet. It runs once, if the caller's assistant takes it up within ${timeLeft(decision.msLeft)}.`
    return { title: "Approved, and waiting for the caller", tone: "neutral", text }
  }
  return {
    title: "Approved, and waiting for your assistant",
    tone: "neutral",
    text: `Nothing was sent yet. It runs once, when your assistant repeats the call within ${timeLeft(decision.msLeft)}. If your assistant has stopped, tell it to go on.`,
  }
}

export const isFinal = ({ decision, entry }: Standing): boolean =>
  entry ? entry.state !== "dispatched" : decision.kind !== "approved"

const verdictMarkup = ({ title, tone, text }: Verdict, action?: string) =>
  html`<h1 class="${tone}">${title}</h1>
    ${action && html`<p class="subject">${isolated(action)}</p>`}
    <p>${text}</p>`

function factsOf({ decision, docket, entry }: Standing): Markup {
  const { status, requestId, claimedAt, state, resolvedBy, id, isWithdrawn, approver } = entry ?? {}
  const isDeclined = state === "declined" || decision.kind === "declined"
  const facts = {
    ...(docket &&
      needsOthers(docket) && {
        "Asked by": docket.asker,
        [isDeclined ? "Declined by" : "Approved by"]: isWithdrawn
          ? undefined
          : (approver ?? ("by" in decision ? decision.by : undefined)),
      }),
    [state === "declined" || state === "not_sent" ? "When" : "Began"]: claimedAt && plainTime(claimedAt),
    "The API answered": status && `HTTP ${status}`,
    "Its request id": requestId,
    "Settled by hand by": resolvedBy,
    "Ledger entry": id,
  }
  const rows = Object.entries(facts).map(
    ([name, value]) =>
      value &&
      html`<dt>${name}</dt>
        <dd>${isolated(visible(value))}</dd>`,
  )
  return html`<dl>${rows}</dl>`
}

const stepRow = ({
  state,
  number,
  action,
  tool,
  status,
  stopped,
}: Pick<DetailedEntry, "state"> & Partial<DetailedEntry>) =>
  html`<li>
    <span class="tag ${state}">${STEP_STATES[state]}</span>
    <span>
      ${number && `${number}.`} ${isolated(action ?? tool ?? "")}
      <span class="gist"
        >${stopped ? visible(stopped.message) : state !== "succeeded" && status && `HTTP ${status}`}</span
      >
    </span>
  </li>`

/** The counts, then the steps that need a look, and the ones that succeeded folded away. */
function progressOf(
  { steps: planned = 0, state, planned: names = [] }: DetailedEntry,
  steps: ReadonlyArray<DetailedEntry>,
): Markup {
  const total = Math.max(planned, steps.length)
  const having = (wanted: State) => steps.filter((step) => step.state === wanted)
  const [succeeded, odd] = [having("succeeded"), (["unknown", "failed", "dispatched"] as const).map(having)]
  const rest = total - succeeded.length - odd.flat().length
  const counts = [
    `${succeeded.length} of ${total} succeeded`,
    ...odd.flatMap((alike) => (alike[0] ? `${alike.length} ${STEP_STATES[alike[0].state]}` : [])),
    ...(rest > 0 ? [`${rest} ${state === "dispatched" ? "to come" : "not sent"}`] : []),
  ]
  const notable = [
    ...odd.flat(),
    ...having("not_sent")
      .filter(({ stopped }) => stopped)
      .slice(0, 1),
  ]
  const begun = new Set([...succeeded, ...notable].map(({ number }) => number))
  const unsent = names
    .map((action, at) => ({ state: "not_sent" as const, number: at + 1, action }))
    .filter(({ number }) => state !== "dispatched" && !begun.has(number))
  return html`<progress max="${total}" value="${succeeded.length}"></progress>
    <p><b>${counts.join(", ")}</b></p>
    <ul class="outcomes">
      ${[...notable, ...unsent].map(stepRow)}
    </ul>
    ${
      state !== "dispatched" &&
      succeeded.length > 0 &&
      html`<details>
        <summary>What succeeded</summary>
        <ul class="outcomes">
          ${succeeded.map(stepRow)}
        </ul>
      </details>`
    }`
}

const ANSWERS = { approved: "approval", declined: "decline", withdrawn: "withdrawal" }

function whyNotTaken(late: NonNullable<Outcome["late"]>, { decision, entry }: Standing): string {
  const before = entry?.isWithdrawn
    ? "withdrawn"
    : { approved: "declined", declined: "approved", withdrawn: "taken up" }[late]
  const why =
    decision.kind === "expired" && !entry ? "the time had run out" : `the call was already ${before}`
  return `Your ${ANSWERS[late]} was not taken: ${why}.`
}

export interface Outcome {
  readonly standing: Standing
  /** The entries of a plan's steps, the first to run first. */
  readonly steps: ReadonlyArray<DetailedEntry>
  /** An answer that came too late to count. */
  readonly late?: Decided["kind"] | "withdrawn" | undefined
}

export function outcomePage(
  { standing, steps, late }: Outcome,
  { account, link, csrf, among, inbox }: Visitor,
): Page {
  const { decision, entry, docket } = standing
  const [isCaller, isForOthers] = [among.length === 0, docket !== undefined && needsOthers(docket)]
  const verdict = verdictOf(standing, isCaller)
  const action = "action" in decision ? decision.action : entry?.action
  const reason = decision.kind === "declined" && !entry?.isWithdrawn ? decision.reason : undefined
  const hasSteps = entry?.steps && entry.state !== "declined"
  // A page that loaded itself again would take the word on a late answer away.
  const refreshes = !late && !isFinal(standing)
  // After another's approval, the caller may be hours away.
  const seconds = isForOthers && !entry ? 10 : 2
  const status = late ? 409 : verdict === EXPIRED ? 410 : 200
  return page(
    { title: verdict.title, status, account, inbox, refreshSeconds: refreshes ? seconds : undefined },
    html`${late && warningBox(whyNotTaken(late, standing))} ${verdictMarkup(verdict, action)}
    ${reason && html`<p>${isForOthers ? "The" : "Your"} reason: <q>${isolated(visible(reason))}</q></p>`}
    ${entry?.stopped && html`<p>Why: <q>${visible(entry.stopped.message)}</q></p>`}
    ${hasSteps && progressOf(entry, steps)} ${factsOf(standing)}
    ${isCaller && decision.kind === "approved" && !entry && withdrawForm(csrf)}
    ${refreshes && html`<p class="quiet">This page keeps itself up to date.</p>`}
    ${late && !isFinal(standing) && html`<p><a href="${link}">Follow what happens</a></p>`}`,
  )
}

/** For an approval of which nothing is left, and which therefore is nobody's. */
export const expiredPage = ({ mayForget }: { readonly mayForget: boolean }, account?: Account): Page =>
  page({ title: EXPIRED.title, status: 410, account }, verdictMarkup(mayForget ? FORGOTTEN : EXPIRED))
