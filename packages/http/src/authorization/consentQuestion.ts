// What a person is asked before an assistant may work as them.
import { isLoopback, visible } from "@countersign/core"
import { html } from "hono/html"
import type { AccountOptions, TeamSignIn } from "../accounts/AccountOptions.ts"
import { LINK_DAYS } from "../accounts/links.ts"
import { ACCOUNTS, pageOf } from "../approval/address.ts"
import { csrfField, isolated, type Page, page, warningBox } from "../approval/html.ts"

export interface Asking {
  readonly clientId: string
  /** What the client calls itself. */
  readonly name: string
  readonly redirectUri: string
}

export const isOnThisComputer = ({ protocol, host }: URL): boolean => protocol === "http:" && isLoopback(host)

export function placeOf(redirectUri: string): string {
  const url = new URL(redirectUri)
  if (isOnThisComputer(url)) return "a program on your computer"
  return url.protocol === "https:" ? url.host : `the app that opens ${url.protocol} links`
}

/** Each API that an assistant would reach, and as whom. */
function reachOf({ api, provider, options, services }: TeamSignIn, further: AccountOptions["further"]) {
  const named = (name: string, host: string) => (name ? `${name} at ${host}` : host)
  const scopes = options.scopes?.length ? ` (${options.scopes.join(", ")})` : ""
  return [
    ...(api === undefined ? [] : [`${named(api, provider.host)}, as you${scopes}`]),
    ...further.map(
      (site) => `${named(site.api, site.provider.host)}, as you, once your account there is connected`,
    ),
    ...Object.keys(services).map((name) => `${name}, with this server's own access`),
  ]
}

export function consentQuestion(
  { team, further }: { readonly team: TeamSignIn } & Pick<AccountOptions, "further">,
  { clientId, name, redirectUri }: Asking,
  csrf: string,
): Page {
  const [publisher, place] = [URL.parse(clientId)?.host, placeOf(redirectUri)]
  const caution = isOnThisComputer(new URL(redirectUri))
    ? html`Any program on your computer can ask under this name.`
    : html`Your access goes to <b>${place}</b>`
  return page(
    { title: "Connect an assistant", leadsAway: true },
    html`<h1>Let <span class="target">${isolated(visible(name))}</span> work as you?</h1>
      ${warningBox(html`${caution} Allow it only if you have just asked your assistant to connect.`)}
      <dl>
        <dt>It could use</dt>
        <dd>${reachOf(team, further).map((line) => html`<div>${line}</div>`)}</dd>
        <dt>For</dt>
        <dd>Up to ${LINK_DAYS} days</dd>
        <dt>Its name is</dt>
        <dd>${publisher ? `Published by ${publisher}` : "Its own choice, which nobody has checked"}</dd>
        <dt>Access goes to</dt>
        <dd>${place}: <code>${isolated(visible(redirectUri))}</code></dd>
      </dl>
      <form method="post" class="choices">
        ${csrfField(csrf)}
        <button name="decision" value="decline">Decline</button>
        <button name="decision" value="approve" class="primary">Allow and sign in</button>
      </form>
      <p class="quiet">You can disconnect it at ${pageOf(team.resource, ACCOUNTS, false)}.</p>`,
  )
}
