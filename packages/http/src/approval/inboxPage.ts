import { awaitedIn, describeApprovers, needsOthers, plainTime, type State, visible } from "@countersign/core"
import { html } from "hono/html"
import { type Account, isolated, type Markup, type Page, page } from "./html.ts"
import type { Inbox, Item } from "./inbox.ts"
import { timeLeft } from "./timeLeft.ts"

export const BEFORE = "before"

/** The page of the past that a query asks for. */
export function beforeIn(query: URLSearchParams): number | undefined {
  const text = query.get(BEFORE) ?? ""
  return /^\d{1,14}$/.test(text) ? Number(text) : undefined
}

const STATES: Record<State, string> = {
  dispatched: "running",
  succeeded: "done",
  failed: "failed",
  unknown: "outcome unknown",
  not_sent: "not sent",
  declined: "declined",
}

function tagOf({ decision, entry }: Item): Markup {
  if (entry)
    return html`<span class="tag ${entry.state}"
      >${entry.isWithdrawn ? "withdrawn" : STATES[entry.state]}</span
    >`
  if (decision.kind === "pending")
    return html`<span class="tag pending">${timeLeft(decision.msLeft)} left</span>`
  return html`<span class="tag"
    >${decision.kind === "approved" ? "approved, not run yet" : decision.kind}</span
  >`
}

function factsOf(item: Item): Array<string> {
  const { docket, decision, entry, isOwn, succeeded } = item
  const by = entry?.approver ?? ("by" in decision ? decision.by : undefined)
  const verb = (entry?.state ?? decision.kind) === "declined" ? "Declined" : "Approved"
  const awaited = decision.kind === "pending" ? awaitedIn(item) : []
  return [
    `Asked by ${isOwn ? "you" : docket.asker}`,
    awaited.length > 0 && `Needs ${describeApprovers(awaited)}`,
    needsOthers(docket) && by && `${verb} by ${by}`,
    succeeded !== undefined && `${succeeded} of ${entry?.steps} steps succeeded`,
    decision.kind !== "pending" && plainTime(entry?.claimedAt ?? docket.askedAt),
  ].filter((fact) => typeof fact === "string")
}

const rowOf = (item: Item, link: string): Markup =>
  html`<li>
    <a href="${link}">${isolated(item.docket.action)}</a> ${tagOf(item)}
    <p class="quiet">${factsOf(item).map((fact) => html`<span>${isolated(visible(fact))}</span> `)}</p>
    ${item.entry?.state === "dispatched" && item.succeeded !== undefined && html`<progress max="${item.entry.steps}" value="${item.succeeded}" aria-label="Steps that have succeeded"></progress>`}
  </li>`

export interface InboxLinks {
  readonly account?: Account | undefined
  readonly inbox: string
  readonly accounts?: string | undefined
  readonly linkTo: (id: string) => string
}

export function inboxPage(
  { forYou, forOthers, past, older }: Inbox,
  isFirstPage: boolean,
  { account, inbox, accounts, linkTo }: InboxLinks,
): Page {
  const section = (heading: string, items: ReadonlyArray<Item>, whenEmpty?: string) =>
    (items.length > 0 || whenEmpty) &&
    html`<section>
      <h2>${heading}</h2>
      ${
        items.length > 0
          ? html`<ul class="inbox">
              ${items.map((item) => rowOf(item, linkTo(item.docket.id)))}
            </ul>`
          : html`<p class="quiet">${whenEmpty}</p>`
      }
    </section>`
  return page(
    {
      title: `${forYou.length > 0 ? `(${forYou.length}) ` : ""}Approvals`,
      account,
      inbox: isFirstPage ? undefined : inbox,
      accounts,
    },
    html`<h1>Approvals</h1>
      ${isFirstPage && section("Waiting for you", forYou, "Nothing waits for you.")}
      ${section("Waiting for someone else", forOthers)}
      ${section("Decided or expired", past, older ? undefined : `Nothing ${isFirstPage ? "" : "older "}in the last 30 days.`)}
      ${older && html`<p><a href="${inbox}${inbox.includes("?") ? "&" : "?"}${BEFORE}=${older}">Older</a></p>`}`,
  )
}
