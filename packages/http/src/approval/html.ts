// What every page has: its frame, and the headers that keep scripts, frames and other sites out.
import { hash } from "node:crypto"
import { visible } from "@countersign/core"
import type { HttpAnswer } from "@countersign/mcp"
import * as Effect from "effect/Effect"
import { html, raw } from "hono/html"
import { STYLE } from "./style.ts"

/** `html` escapes every value that is put into it. */
export type Markup = ReturnType<typeof html>
export type Page = Effect.Effect<HttpAnswer>

const POLICY = `default-src 'none'; style-src 'sha256-${hash("sha256", STYLE, "base64")}'; base-uri 'none'; frame-ancestors 'none'`

const HEADERS = {
  "content-type": "text/html; charset=utf-8",
  "content-security-policy": POLICY,
  "x-frame-options": "DENY",
  "x-content-type-options": "nosniff",
  // With `no-referrer`, a browser would send our own form with `Origin: null`.
  "referrer-policy": "same-origin",
  "cache-control": "no-store",
}

/** These would stop a form's redirect to a provider, and cut a sign-in window off from the assistant that opened it. */
const KEEPING_TO_ITSELF = {
  "content-security-policy": `${POLICY}; form-action 'self'`,
  "cross-origin-opener-policy": "same-origin",
}

/** Who is signed in, and the secret that lets them sign out. */
export interface Account {
  readonly name: string
  readonly csrf: string
}

export interface Frame {
  readonly title: string
  readonly status?: number | undefined
  readonly account?: Account | undefined
  /** After which the browser is to load the page again. */
  readonly refreshSeconds?: number | undefined
  readonly cookie?: string | undefined
  /** The address of the visitor's inbox. */
  readonly inbox?: string | undefined
  /** The address of the page of their assistants and accounts. */
  readonly accounts?: string | undefined
  /** Set when its form sends the browser to another site. */
  readonly leadsAway?: boolean | undefined
}

/** Another's text, kept from turning the direction of the words around it, or of an escape within it. */
export function isolated(text: string): Markup {
  const parts = text.split(/((?:\\u[\da-f]{4})+)/)
  return html`<bdi
    >${parts.map((part, index) => (index % 2 ? html`<bdi dir="ltr">${part}</bdi>` : part))}</bdi
  >`
}

export const warningBox = (text: string | Markup): Markup => html`<p class="warning" role="alert">${text}</p>`

export const withdrawForm = (csrf: string): Markup =>
  html`<form method="post" class="choices">
    ${csrfField(csrf)}
    <button name="decision" value="withdraw">Withdraw</button>
  </form>`

export const csrfField = (csrf: string): Markup => html`<input type="hidden" name="csrf" value="${csrf}" />`

const accountBar = ({ name, csrf }: Account) =>
  html`<form method="post" class="account">
    <span>Signed in as ${isolated(visible(name))}</span>
    ${csrfField(csrf)}
    <button name="sign_out">Sign out</button>
  </form>`

export const page = (
  { title, status = 200, account, refreshSeconds, cookie, inbox, accounts, leadsAway }: Frame,
  content: Markup,
): Page =>
  Effect.promise(async () => {
    const document = await html`<!doctype html>
      <html lang="en">
        <head>
          <meta charset="utf-8" />
          <meta name="viewport" content="width=device-width, initial-scale=1" />
          ${refreshSeconds && html`<meta http-equiv="refresh" content="${refreshSeconds}" />`}
          <title>${title} · Countersign</title>
          ${raw(`<style>${STYLE}</style>`)}
        </head>
        <body>
          <header>
            <nav>
              <b>Countersign</b
              >${inbox && html`<a href="${inbox}">All approvals</a>`}${accounts && html`<a href="${accounts}">Assistants and accounts</a>`}
            </nav>
            ${account && accountBar(account)}
          </header>
          <main>${content}</main>
        </body>
      </html>`
    return {
      status,
      headers: { ...HEADERS, ...(!leadsAway && KEEPING_TO_ITSELF), ...(cookie && { "set-cookie": cookie }) },
      body: document.toString(),
    }
  })

export const notice = (frame: Frame, text: string, link?: [text: string, href: string]): Page =>
  page(
    frame,
    html`<h1>${frame.title}</h1>
      <p>${text}</p>
      ${link && html`<p><a href="${link[1]}">${link[0]}</a></p>`}`,
  )

export const redirect = (location: string, cookie?: string): HttpAnswer => ({
  status: 303,
  headers: { location, "referrer-policy": "no-referrer", ...(cookie && { "set-cookie": cookie }) },
})

export const NOT_HERE: Page = notice({ status: 404, title: "Not found" }, "There is no page at this address.")

export const NOT_TAKEN: Page = notice(
  { status: 403, title: "Your answer was not taken" },
  "It did not come from the approval page in this browser, or your sign-in has ended. Nothing has changed.",
  ["Open the page again", ""],
)

export const STORE_DOWN: Page = notice(
  { status: 503, title: "Approvals are unavailable" },
  "The server cannot reach its database. Load this page again in a moment.",
)
