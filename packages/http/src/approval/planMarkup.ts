// A plan's steps: first what they come to, in groups, and then each one in a row that opens.
import { changeLine, type Group, groupsOf, type Preview, type StepPreview } from "@countersign/core"
import { html } from "hono/html"
import { isolated, type Markup } from "./html.ts"
import { headline, stepBlocks, stepSummary, warnings } from "./stepMarkup.ts"

/** A longer group is folded, so that it cannot push the others or the buttons out of sight. */
const OPEN_ROWS = 5
const VALUE_ROOM = 24
const CHANGES_IN_A_ROW = 3

function rowOf(step: StepPreview, name: Markup, isOpen = false): Markup {
  const { number, changes, changesAre, changesLeftOut } = step
  const lines = changes.slice(0, CHANGES_IN_A_ROW).map((row) => changeLine(row, changesAre, VALUE_ROOM))
  const more = changes.length - lines.length + changesLeftOut
  const gist = [...lines, ...(more > 0 ? [`${more} more`] : [])].join(", ")
  return html`<details class="step" ${isOpen && "open"}>
    <summary>
      <span class="number">${number}</span>
      <span>
        ${name} ${step.warnings.length > 0 && html`<span class="tag unknown">warning</span>`}
        <span class="gist">${isolated(gist)}</span>
      </span>
    </summary>
    ${warnings(step.warnings)} ${stepSummary(step)} ${stepBlocks(step)}
  </details>`
}

function groupOf({ action, changes, steps }: Group): Markup {
  const [{ effect, canBeUndone }] = steps
  const rows = steps.map((step) => rowOf(step, isolated(step.target ?? step.request ?? step.tool)))
  return html`<section class="group ${effect}">
    <h2>
      ${steps.length} × ${isolated(action)}
      ${effect !== "reads" && !canBeUndone && html`<span class="tag failed">${steps[0].isUndoInDoubt ? "may not be undoable" : "cannot be undone"}</span>`}
    </h2>
    ${steps.length > 1 && changes.map((change) => html`<p class="gist">${isolated(change)}</p>`)}
    ${
      steps.length <= OPEN_ROWS
        ? rows
        : html`<details class="rows">
            <summary>Show all ${steps.length}</summary>
            ${rows}
          </details>`
    }
  </section>`
}

/** The few steps within one tool's call are shown open and in their order. */
export function planSteps(preview: Preview): Array<Markup> {
  const { call, steps } = preview
  if (!call || steps.length > OPEN_ROWS) return groupsOf(preview).map(groupOf)
  if (steps.length === 0) return []
  const isAllThereIs = call.changesAre === "sent"
  return [
    html`<section class="group">
      <h2>What it does</h2>
      ${steps.map((step) => rowOf(step, headline(step), isAllThereIs))}
    </section>`,
  ]
}
