// One step of a preview: what it acts on, what changes, and the whole of it folded away.
import { type Block, CHANGE_HEADINGS, type ChangeRow, NO_CHANGE, type StepPreview } from "@countersign/core"
import { html } from "hono/html"
import { isolated, type Markup, warningBox } from "./html.ts"

const COLUMNS: Record<StepPreview["changesAre"], ReadonlyArray<string>> = {
  known: ["Before", "After"],
  asked: ["Now", "To be sent"],
  sent: ["Value"],
}

export const headline = ({ action, target }: StepPreview): Markup =>
  html`${isolated(action)} ${target && html`<span class="target">${isolated(target)}</span>`}`

export const warnings = (texts: ReadonlyArray<string>): Array<Markup> =>
  texts.map((text) => warningBox(html`<b>Warning</b> ${text}`))

const side = (text: string | undefined) =>
  text === undefined ? html`<i>absent</i>` : html`<pre>${isolated(text)}</pre>`

function diffLine(line: string): Markup {
  const kind = line.startsWith("-") ? "before" : line.startsWith("+") ? "after" : "same"
  return html`<pre class="${kind}">${line.slice(0, 1)} ${isolated(line.slice(1))}</pre>`
}

function changeRow({ field, before, after, diff }: ChangeRow, changesAre: StepPreview["changesAre"]): Markup {
  const cells =
    diff !== undefined
      ? html`<td class="diff" colspan="2">${diff.split("\n").map(diffLine)}</td>`
      : changesAre === "sent"
        ? html`<td class="sent">${side(after)}</td>`
        : html`<td class="before">${side(before)}</td>
            <td class="after">${side(after)}</td>`
  return html`<tr>
    <th scope="row">${isolated(field)}</th>
    ${cells}
  </tr>`
}

function changesOf({ changes, changesAre, changesLeftOut }: StepPreview): Markup | undefined {
  if (changes.length === 0) return NO_CHANGE[changesAre] ? html`<p>${NO_CHANGE[changesAre]}</p>` : undefined
  return html`<h2>${CHANGE_HEADINGS[changesAre]}</h2>
    <table class="${changesAre}">
      <thead>
        <tr>
          ${["Field", ...COLUMNS[changesAre]].map((name) => html`<th scope="col">${name}</th>`)}
        </tr>
      </thead>
      <tbody>
        ${changes.map((row) => changeRow(row, changesAre))}
      </tbody>
    </table>
    ${changesLeftOut > 0 && warningBox(`${changesLeftOut} more changes are not in this table.`)}`
}

const folded = ({ heading, text }: Block) =>
  html`<details class="block">
    <summary>${heading}</summary>
    <pre>${text}</pre>
  </details>`

/** An application's own details, such as a price, may be all that its preview says. */
const isOpen = ({ heading }: Block) => heading === "Details"

/** What a person decides by. Its warnings go above it. */
export const stepSummary = (step: StepPreview): Markup =>
  html`${
    step.about.length > 0 &&
    html`<ul class="about">
      ${step.about.map((fact) => html`<li>${isolated(fact)}</li>`)}
    </ul>`
  }
  ${step.notes.map((note) => html`<p class="note">${note}</p>`)} ${changesOf(step)}
  ${step.mayLose.length > 0 && warningBox(html`<b>May be lost</b> ${step.mayLose.join(", ")}`)}
  ${step.blocks.filter(isOpen).map(
    ({ heading, text }) =>
      html`<h2>${heading}</h2>
        <pre class="inset">${text}</pre>`,
  )}`

export const stepBlocks = ({ blocks }: StepPreview): Array<Markup> =>
  blocks.filter((block) => !isOpen(block)).map(folded)
