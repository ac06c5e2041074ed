import { hash } from "node:crypto"
import { type Decided, type Filed, headlineOf, type StepPreview, visible } from "@countersign/core"
import type { HttpAnswer } from "@countersign/mcp"
import * as Effect from "effect/Effect"
import { html, raw } from "hono/html"
import { STYLE } from "./style.ts"

export const REASON_LENGTH = 500

/** `html` escapes every value that is put into it. */
type Markup = ReturnType<typeof html>
export type Page = Effect.Effect<HttpAnswer>

const HEADERS = {
  "content-type": "text/html; charset=utf-8",
  "content-security-policy": `default-src 'none'; style-src 'sha256-${hash("sha256", STYLE, "base64")}'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'`,
  "x-frame-options": "DENY",
  "x-content-type-options": "nosniff",
  "cross-origin-opener-policy": "same-origin",
  // With `no-referrer`, a browser would send our own form with `Origin: null`.
  "referrer-policy": "same-origin",
  "cache-control": "no-store",
}

const page = (status: number, title: string, content: Markup): Page =>
  Effect.promise(async () => {
    const document = await html`<!doctype html>
      <html lang="en">
        <head>
          <meta charset="utf-8" />
          <meta name="viewport" content="width=device-width, initial-scale=1" />
          <title>${title} · Countersign</title>
          ${raw(`<style>${STYLE}</style>`)}
        </head>
        <body>
          <header><b>Countersign</b> Approval for an assistant's call</header>
          <main>${content}</main>
        </body>
      </html>`
    return { status, headers: HEADERS, body: document.toString() }
  })

export const notice = (
  status: number,
  title: string,
  text: string,
  link?: [text: string, href: string],
): Page =>
  page(
    status,
    title,
    html`<h1>${title}</h1>
      <p>${text}</p>
      ${link && html`<p><a href="${link[1]}">${link[0]}</a></p>`}`,
  )

export const CLOSED: Page = notice(
  410,
  "This approval is no longer open",
  "It has expired, or was already answered. If you still want the call, ask your assistant to make it again.",
)

export const decidedPage = (decided: Decided): Page => {
  const [title, text] =
    decided.kind === "approved"
      ? [
          "Approved",
          "The call runs once, when your assistant repeats it. If it has stopped, tell it to go on.",
        ]
      : ["Declined", "Nothing was sent, and your assistant cannot use this approval."]
  const reason = decided.kind === "declined" && decided.reason
  return page(
    200,
    title,
    html`<h1 class="${decided.kind}">${title}</h1>
      <p>${text}</p>
      ${reason && html`<p>Your reason: <q>${visible(reason)}</q></p>`}
      <p class="quiet">You can close this page.</p>`,
  )
}

function timeLeft(ms: number): string {
  const [unit, size] =
    ms >= 7_200_000 ? ["hour", 3_600_000] : ms >= 120_000 ? ["minute", 60_000] : ["second", 1000]
  return new Intl.NumberFormat("en", { style: "unit", unit, unitDisplay: "long" }).format(
    Math.floor(ms / size),
  )
}

const side = (text: string | undefined) =>
  text === undefined ? html`<i>absent</i>` : html`<pre>${text}</pre>`

function changesTable({ changes, changesLeftOut }: StepPreview): Markup {
  if (changes.length === 0) return html`<p>No field differs from what the API holds now.</p>`
  const rows = changes.map(
    ({ field, before, after }) =>
      html`<tr>
        <th scope="row">${field}</th>
        <td class="before">${side(before)}</td>
        <td class="after">${side(after)}</td>
      </tr>`,
  )
  return html`<table>
      <thead>
        <tr>
          <th scope="col">Field</th>
          <th scope="col">Before</th>
          <th scope="col">After</th>
        </tr>
      </thead>
      <tbody>
        ${rows}
      </tbody>
    </table>
    ${changesLeftOut > 0 && html`<p class="warning">${changesLeftOut} more changes are not shown here.</p>`}`
}

const section = (heading: string, content: Markup) =>
  html`<section>
    <h2>${heading}</h2>
    ${content}
  </section>`

export function approvalPage(
  { preview, entry: { caller, tool }, person, expiresAt }: Filed,
  msLeft: number,
  csrf: string,
): Page {
  const steps = [...(preview.call ? [preview.call] : []), ...preview.steps]
  const warnings = [...preview.warnings, ...steps.flatMap((step) => step.warnings)]
  const until = new Date(expiresAt).toISOString().slice(11, 16)
  return page(
    200,
    "Approve this call?",
    html`<h1>${steps[0] && headlineOf(steps[0])}</h1>
      <p class="quiet">If you approve, this runs once. It may not be reversible.</p>
      ${warnings.map((text) => html`<p class="warning" role="alert"><b>Warning</b> ${text}</p>`)}
      <dl>
        <dt>Asked by</dt>
        <dd>
          An assistant acting as <b>${visible(caller)}</b>${person?.tenant && ` in ${visible(person.tenant)}`}
        </dd>
        <dt>Tool</dt>
        <dd><code>${visible(tool)}</code></dd>
        <dt>Time left</dt>
        <dd>${timeLeft(msLeft)} <span class="quiet">(until ${until} UTC)</span></dd>
      </dl>
      ${steps.map((step) => [
        step.changesAre !== "sent" && section("What will change", changesTable(step)),
        step.notes.map((note) => html`<p>${note}</p>`),
        step.blocks.map(({ heading, text }) => section(heading, html`<pre>${text}</pre>`)),
      ])}
      <form method="post">
        <input type="hidden" name="csrf" value="${csrf}" />
        <label for="reason"
          >If you decline, tell the assistant why <span class="quiet">(optional)</span></label
        >
        <textarea id="reason" name="reason" rows="2" maxlength="${REASON_LENGTH}"></textarea>
        <div class="choices">
          <button name="decision" value="decline">Decline</button>
          <button name="decision" value="approve">Approve</button>
        </div>
      </form>`,
  )
}
