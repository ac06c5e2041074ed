// Over HTTP anyone may hold an approval's link, so a visitor sees nothing until they have signed in
// as its owner or as one of its approvers.
import {
  awaitedIn,
  claimsLacked,
  covers,
  Desk,
  Ledger,
  needsOthers,
  Observers,
  type Safe,
  type Sealer,
  type Standing,
} from "@countersign/core"
import * as Effect from "effect/Effect"
import { Authentication } from "../auth/Authenticator.ts"
import type { EdgeRequest } from "../EdgeRequest.ts"
import type { Resource } from "../resource/ProtectedResource.ts"
import { APPROVAL_PARAMETER, endpointOf, INBOX, isApprovalId, pageOf, pagesAt } from "./address.ts"
import { formOf, isSecret, queryOf } from "./form.ts"
import { NOT_HERE, NOT_TAKEN, notice, type Page, redirect, STORE_DOWN } from "./html.ts"
import { makeReadInbox } from "./inbox.ts"
import { beforeIn, inboxPage } from "./inboxPage.ts"
import { keyForm, makeKeyCheck } from "./keySignIn.ts"
import { CALLBACK, makeOpenIdSignIn, signInFailed } from "./openIdSignIn.ts"
import { expiredPage } from "./outcomePage.ts"
import { approverNameOf, approversMet, hasOldClaims } from "./roles.ts"
import { type Arrival, makeSessions, type Session, type SignedIn } from "./sessions.ts"
import type { WebOptions } from "./SignInOptions.ts"
import { makeVisit } from "./visit.ts"
import { readerOf } from "./webInbox.ts"

type WebPages = (request: EdgeRequest, resource: Resource) => Page

/** In a page's query: sign in at the issuer, and do so as someone else. */
const [AT_ISSUER, AFRESH] = ["account", "afresh"]

const ownerOf = ({ filed, entry, decision }: Standing): string | undefined =>
  (filed?.entry ?? entry)?.owner ?? ("owner" in decision ? decision.owner : undefined)

/** A key stands in for a person at level `ask` only, and an issuer's word holds for one resource. */
const mayDecide = ({ by }: Session, { filed }: Standing, { url }: Resource): boolean =>
  !filed || (by === "key" ? filed.level === "ask" : filed.resource === url)

/** Whether the issuer must say again who this is, before they may see or decide a call that waits for approvers. */
function needsNewClaims(
  session: Session,
  standing: Standing,
  resource: Resource,
  isDeciding: boolean,
): boolean {
  const { filed } = standing
  if (!filed || !needsOthers(filed) || session.owners.includes(filed.entry.owner)) return false
  if (isDeciding) return hasOldClaims(session, "deciding")
  // The redirect after a form may not lead to another site, so one who has just approved is not sent there.
  const met = approversMet(session, filed, resource)
  const hasApproved = met.length > 0 && !awaitedIn(standing).some((awaited) => covers(met, [awaited]))
  return hasOldClaims(session, hasApproved ? "deciding" : "reading")
}

/** With no origin, which a proxy may have hidden from us. */
const localLink = ({ pathname, search }: URL, flag?: string): string =>
  pathname + search + (flag ? `${search ? "&" : "?"}${flag}` : "")

function arrivalOf(request: EdgeRequest, resource: Resource, publicUrl: string | undefined) {
  const query = queryOf(request)
  const inQuery = query.get(APPROVAL_PARAMETER)
  const [, above, last = INBOX] = /^(.*)\/approvals(?:\/([^/]+)|\/?)$/.exec(request.path) ?? []
  const isCallback = inQuery === null && last === CALLBACK
  const id = inQuery ?? (isCallback ? query.get("state")?.split(".")[0] : last)
  if (!id || !(isApprovalId(id) || id === INBOX)) return undefined
  const endpointPath = inQuery === null ? above || "/" : request.path
  const endpoint = publicUrl ?? endpointOf(request, resource, endpointPath)
  const page = new URL(pageOf(endpoint, id, inQuery !== null))
  const cookiePath = inQuery === null ? new URL(pagesAt(endpoint)).pathname : page.pathname
  // A cookie's path has no way to escape a semicolon.
  if (cookiePath.includes(";") || page.pathname.startsWith("//")) return undefined
  const linkTo = (other: string) => localLink(new URL(pageOf(endpoint, other, inQuery !== null)))
  return { request, resource, id, page, cookiePath, query, isCallback, endpointPath, linkTo }
}

type Arrived = NonNullable<ReturnType<typeof arrivalOf>>

export const makeWebPages = Effect.fnUntraced(function* ({
  signIn,
  publicUrl,
}: WebOptions): Effect.fn.Return<WebPages, never, Desk | Ledger | Safe | Sealer | Authentication> {
  const [desk, { sharing }, authenticator] = [yield* Desk, yield* Ledger, yield* Authentication]
  const [sessions, visit, checkKey] = [yield* makeSessions, yield* makeVisit, makeKeyCheck(authenticator)]
  const observers = yield* Observers
  const issuer = signIn && (yield* makeOpenIdSignIn(signIn))

  const mayHoldKey = (query: URLSearchParams) =>
    authenticator.keyHeaders !== undefined && !query.has(AT_ISSUER) && !query.has(AFRESH)

  const signOut = Effect.fnUntraced(function* (arrival: Arrival, session: Session | undefined) {
    const cookie = yield* sessions.end(arrival)
    const again = localLink(arrival.page, session?.by === "issuer" ? AFRESH : undefined)
    const text = "This browser can no longer see or approve your calls."
    return yield* notice({ title: "You are signed out", cookie }, text, ["Sign in again", again])
  })

  const readInbox = yield* makeReadInbox

  /** The answer to a request that brings a key, or comes back from the issuer. Nothing for any other. */
  function signingIn(
    arrival: Arrived,
    session: Session | undefined,
    form: URLSearchParams | undefined,
    standing?: Standing,
  ) {
    const { isCallback, endpointPath, page } = arrival
    const [key, owner] = [form?.get("key"), standing && ownerOf(standing)]
    const signedIn: Effect.Effect<SignedIn, Page> | false =
      isCallback && issuer
        ? Effect.mapError(issuer.finish(arrival, standing?.filed), (why) => signInFailed(403, why, arrival))
        : typeof key === "string" &&
          Effect.mapError(checkKey(arrival, { key, owner, endpointPath }), (rejected) =>
            keyForm({ rejected, account: session, isInbox: !standing }),
          )
    if (!signedIn) return undefined
    return Effect.matchEffect(signedIn, {
      onFailure: (refusal) => refusal,
      onSuccess: (who) =>
        Effect.map(sessions.begin(arrival, who), (cookie) => redirect(localLink(page), cookie)),
    })
  }

  const inbox = Effect.fnUntraced(function* (
    arrival: Arrived,
    session: Session | undefined,
    form: URLSearchParams | undefined,
  ) {
    const { query, page, resource, linkTo } = arrival
    const rules = signIn?.approvers ?? []
    const isStale = session !== undefined && rules.length > 0 && hasOldClaims(session, "deciding")
    if (session && !isStale) {
      if (arrival.isCallback || form) return redirect(localLink(page))
      const before = beforeIn(query)
      const found = yield* readInbox(readerOf(session, resource, rules), before)
      return yield* inboxPage(found, before === undefined, {
        account: session,
        inbox: localLink(page),
        linkTo,
      })
    }
    const signing = signingIn(arrival, session, form)
    if (signing || form) return yield* signing ?? NOT_TAKEN
    if (issuer && (isStale || !mayHoldKey(query))) return yield* issuer.begin(arrival, query.has(AFRESH))
    return yield* keyForm({ isInbox: true, issuerLink: issuer && localLink(page, AT_ISSUER) })
  })

  const answer = Effect.fnUntraced(function* (request: EdgeRequest, resource: Resource) {
    const arrival = arrivalOf(request, resource, publicUrl)
    if (!arrival) return yield* NOT_HERE
    const { id, page, query, isCallback, linkTo } = arrival
    const [session, form] = [yield* sessions.find(arrival), yield* formOf(request, page)]
    if (form?.has("sign_out") && (!session || isSecret(form.get("csrf"), session.csrf)))
      return yield* signOut(arrival, session)
    if (id === INBOX) return yield* inbox(arrival, session, form)

    const standing = yield* desk.read(id)
    const [owner, link] = [ownerOf(standing), localLink(page)]
    if (owner === undefined) return yield* expiredPage({ mayForget: sharing.kind === "process" }, session)
    const { docket } = standing
    const among = session && docket ? approversMet(session, docket, resource) : []
    const isCaller = session?.owners.includes(owner) && mayDecide(session, standing, resource)
    const isStale = session !== undefined && needsNewClaims(session, standing, resource, form !== undefined)
    if (session && (isCaller || among.length > 0) && !isStale) {
      // The Back button, or another tab, may bring a sign-in that is no longer needed.
      if (isCallback || form?.has("key")) return redirect(link)
      const name = isCaller ? standing.filed?.entry.caller : approverNameOf(session)
      const visitor = { id, link, inbox: linkTo(INBOX), csrf: session.csrf, account: session, name, among }
      return (yield* visit(visitor, standing, form)).answer
    }

    const signing = signingIn(arrival, session, form, standing)
    if (signing) return yield* signing
    if (form) return yield* NOT_TAKEN

    // Once its docket is gone, we no longer know whether a key or a token made the call.
    const isByKey = docket ? !docket.person : mayHoldKey(query)
    if (!issuer || isByKey) {
      const issuerLink = issuer && !docket ? localLink(page, AT_ISSUER) : undefined
      return yield* keyForm({ account: session, issuerLink })
    }
    if (session?.by !== "issuer" || isStale || query.has(AFRESH))
      return yield* issuer.begin(arrival, query.has(AFRESH))
    const lacked = claimsLacked(docket?.approvers ?? [], session.vouched?.claims ?? {})
    if (lacked.length > 0)
      observers.onNotice(
        `An approval page refused someone whose ID token has no claim ${lacked.join(" or ")}. If they are an approver, check the claim's name in the rule, and that the issuer puts it in ID tokens.`,
      )
    return yield* notice(
      { status: 403, title: "This approval is for someone else", account: session },
      "Only the person whose assistant made the call can see it, and those whom a rule names to approve it, signed in to the same organization.",
      ["Sign in with another account", localLink(page, AFRESH)],
    )
  })

  return (request, resource) => Effect.catch(answer(request, resource), () => STORE_DOWN)
})
