// The page on which a person decides. What they decide by comes first, and the rest is folded.
import {
  type Filed,
  plainTime,
  planHeadline,
  stepWarnings,
  titleOf,
  undoNote,
  visible,
} from "@countersign/core"
import { html } from "hono/html"
import { type Account, isolated, type Page, page } from "./html.ts"
import { planSteps } from "./planMarkup.ts"
import { headline, stepBlocks, stepSummary, warnings } from "./stepMarkup.ts"
import { timeLeft } from "./timeLeft.ts"

export const REASON_LENGTH = 500

export function questionPage(
  { preview, entry, person, expiresAt }: Filed,
  msLeft: number,
  { csrf, account }: { readonly csrf: string; readonly account?: Account | undefined },
): Page {
  const { call, steps, api, caller } = preview
  const undo = undoNote(call && steps.length === 0 ? [call] : steps)
  const isOne = call !== undefined || steps.length === 1
  const order = isOne
    ? "it runs once"
    : "they run once, in the order of their numbers, and stop at the first failure"
  // The steps' warnings are whole in their rows. Those of one tool's few steps are whole here too.
  const ofSteps = call ? steps.flatMap((step) => step.warnings) : stepWarnings(preview)
  const where = [api, entry.upstream && visible(entry.upstream)].filter(Boolean).join(", at ")
  return page(
    { title: `Approve? ${titleOf(preview)}`, account },
    html`<h1>${call ? headline(call) : isolated(planHeadline(preview))}</h1>
      <p class="quiet">If you approve, ${order}. ${undo && html`<b>${undo}.</b>`}</p>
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
          An assistant acting as <b>${isolated(caller)}</b>
          ${person?.tenant && html`in ${isolated(visible(person.tenant))}`} with
          <code>${visible(entry.tool)}</code>
        </dd>
        <dt>Time left</dt>
        <dd>${timeLeft(msLeft)} <span class="quiet">(until ${plainTime(expiresAt)})</span></dd>
      </dl>
      ${call && stepBlocks(call)}
      <form method="post" class="decision">
        <input type="hidden" name="csrf" value="${csrf}" />
        <label for="reason"
          >If you decline, tell the assistant why <span class="quiet">(optional)</span></label
        >
        <textarea id="reason" name="reason" rows="1" dir="auto" maxlength="${REASON_LENGTH}"></textarea>
        <div class="choices">
          <button name="decision" value="decline">Decline</button>
          <button name="decision" value="approve" class="primary">
            ${isOne ? "Approve" : `Approve all ${steps.length}`}
          </button>
        </div>
      </form>`,
  )
}
