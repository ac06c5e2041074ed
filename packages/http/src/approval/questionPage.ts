// The page on which a person decides. What they decide by comes first, and the rest is folded.
import {
  awaitedIn,
  covers,
  describeApprovers,
  type Filed,
  needsOthers,
  type Standing,
  plainTime,
  planHeadline,
  stepWarnings,
  titleOf,
  undoNote,
  visible,
} from "@countersign/core"
import { html } from "hono/html"
import { csrfField, isolated, type Markup, type Page, page, withdrawForm } from "./html.ts"
import { planSteps } from "./planMarkup.ts"
import { headline, stepBlocks, stepSummary, warnings } from "./stepMarkup.ts"
import { timeLeft } from "./timeLeft.ts"
import type { Visitor } from "./Visitor.ts"

export const REASON_LENGTH = 500

type Question = Standing & { readonly filed: Filed }

const decisionForm = (csrf: string, yes: string): Markup =>
  html`<form method="post" class="decision">
    ${csrfField(csrf)}
    <label for="reason">If you decline, tell the assistant why <span class="quiet">(optional)</span></label>
    <textarea id="reason" name="reason" rows="1" dir="auto" maxlength="${REASON_LENGTH}"></textarea>
    <div class="choices">
      <button name="decision" value="decline">Decline</button>
      <button name="decision" value="approve" class="primary">${yes}</button>
    </div>
  </form>`

const approverRows = ({ filed: { approvers = [] }, signatures = [] }: Question) =>
  approvers.map((one, rule) => {
    const by = signatures[rule]
    return html`<dt>Needs</dt>
      <dd>
        ${describeApprovers([one])}
        ${by !== undefined && html`<span class="tag succeeded">approved</span> by ${isolated(visible(by))}`}
      </dd>`
  })

export function questionPage(
  question: Question,
  msLeft: number,
  { csrf, account, among, inbox }: Visitor,
): Page {
  const { preview, entry, person, expiresAt } = question.filed
  const [awaited, isCaller] = [awaitedIn(question), among.length === 0]
  // With none awaited, the last approval was given but not recorded, and can be given again.
  const isAwaited = awaited.length === 0 || awaited.some((one) => covers(among, [one]))
  const decides = needsOthers(question.filed) ? !isCaller && isAwaited : true
  const { call, steps, api, caller } = preview
  const undo = undoNote(preview)
  const isOne = call !== undefined || steps.length === 1
  const order = isOne
    ? "it runs once"
    : "they run once, in the order of their numbers, and stop at the first failure"
  // The steps' warnings are whole in their rows. Those of one tool's few steps are whole here too.
  const ofSteps = call ? steps.flatMap((step) => step.warnings) : stepWarnings(preview)
  const where = [api, entry.upstream && visible(entry.upstream)].filter(Boolean).join(", at ")
  return page(
    { title: `${decides ? "Approve?" : "Waiting:"} ${titleOf(preview)}`, account, inbox },
    html`<h1>${call ? headline(call) : isolated(planHeadline(preview))}</h1>
      ${
        !decides &&
        html`<p class="note">
          ${isCaller ? "You asked for this, so you cannot approve it." : "You have approved."} It waits for
          ${describeApprovers(awaited)}.
        </p>`
      }
      <p class="quiet">
        ${decides && awaited.every((one) => covers(among, [one])) ? "If you approve" : "Once approved"},
        ${order}. ${undo && html`<b>${undo}.</b>`}
      </p>
      ${warnings([...new Set([...preview.warnings, ...(call?.warnings ?? []), ...ofSteps])])}
      ${call && stepSummary(call)} ${planSteps(preview)}
      <dl>
        ${
          where &&
          html`<dt>API</dt>
            <dd>${isolated(where)}</dd>`
        }
        <dt>Asked by</dt>
        <dd>
          An assistant ${account ? "acting as" : "run by this machine's user"} <b>${isolated(caller)}</b>
          ${person?.tenant && html`in ${isolated(visible(person.tenant))}`} with
          <code>${visible(entry.tool)}</code>
        </dd>
        ${approverRows(question)}
        <dt>Time left</dt>
        <dd>${timeLeft(msLeft)} <span class="quiet">(until ${plainTime(expiresAt)})</span></dd>
      </dl>
      ${call && stepBlocks(call)}
      ${decides ? decisionForm(csrf, isOne ? "Approve" : `Approve all ${steps.length}`) : isCaller && withdrawForm(csrf)}`,
  )
}
