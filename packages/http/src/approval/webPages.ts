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
import type { AccountPages } from "./AccountPages.ts"
import { ACCOUNTS, AFRESH, INBOX, isApprovalId } from "./address.ts"
import { type Arrival, arrivalOf, localLink } from "./arrival.ts"
import { formOf, isSecret } from "./form.ts"
import { NOT_HERE, NOT_TAKEN, notice, type Page, redirect, STORE_DOWN } from "./html.ts"
import { makeReadInbox } from "./inbox.ts"
import { beforeIn, inboxPage } from "./inboxPage.ts"
import { keyForm, makeKeyCheck } from "./keySignIn.ts"
import { expiredPage } from "./outcomePage.ts"
import { makeProviderSignIn, type ProviderSignIn } from "./providerSignIn.ts"
import { approverNameOf, approversMet, hasOldClaims } from "./roles.ts"
import { makeSessions, type Session, type SignedIn } from "./sessions.ts"
import { signInFailed } from "./trips.ts"
import { makeVisit } from "./visit.ts"
import { readerOf } from "./webInbox.ts"
import type { WebOptions } from "./WebOptions.ts"

type WebPages = (request: EdgeRequest, resource: Resource) => Page

/** In a page's query: sign in at the issuer. */
const AT_ISSUER = "account"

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

export const makeWebPages = Effect.fnUntraced(function* (
  { signIn, publicUrl }: WebOptions,
  accountPages: AccountPages | undefined,
): Effect.fn.Return<WebPages, never, Desk | Ledger | Safe | Sealer | Authentication> {
  const [desk, { sharing }, authenticator] = [yield* Desk, yield* Ledger, yield* Authentication]
  const [sessions, visit, checkKey] = [yield* makeSessions, yield* makeVisit, makeKeyCheck(authenticator)]
  const observers = yield* Observers
  const issuer = signIn && (yield* makeProviderSignIn(signIn))

  const mayHoldKey = (query: URLSearchParams) =>
    authenticator.keyHeaders !== undefined && !query.has(AT_ISSUER) && !query.has(AFRESH)

  const signOut = Effect.fnUntraced(function* (arrival: Arrival, session: Session | undefined) {
    const cookie = yield* sessions.end(arrival)
    const again = localLink(arrival.page, session?.by === "issuer" ? AFRESH : undefined)
    const text = "This browser can no longer see or approve your calls."
    return yield* notice({ title: "You are signed out", cookie }, text, ["Sign in again", again])
  })

  const readInbox = yield* makeReadInbox

  const returnOf = Effect.fnUntraced(function* (from: ProviderSignIn, arrival: Arrival, standing?: Standing) {
    const failed = (why: string) => signInFailed(403, why, arrival)
    const returned = yield* Effect.mapError(from.finish(arrival, standing?.filed), failed)
    const refusal = accountPages && (yield* Effect.mapError(accountPages.admit(returned), () => STORE_DOWN))
    return refusal ? yield* Effect.fail(failed(refusal)) : returned.signedIn
  })

  /** The answer to a request that brings a key, or comes back from the issuer. Nothing for any other. */
  function signingIn(
    arrival: Arrival,
    session: Session | undefined,
    form: URLSearchParams | undefined,
    standing?: Standing,
  ) {
    const { callback, endpointPath, page } = arrival
    const [key, owner] = [form?.get("key"), standing && ownerOf(standing)]
    const signedIn: Effect.Effect<SignedIn, Page> | false =
      callback && issuer
        ? returnOf(issuer, arrival, standing)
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
    arrival: Arrival,
    session: Session | undefined,
    form: URLSearchParams | undefined,
  ) {
    const { query, page, resource, linkTo } = arrival
    const rules = signIn?.approvers ?? []
    const isStale = session !== undefined && rules.length > 0 && hasOldClaims(session, "deciding")
    if (session && !isStale) {
      if (arrival.callback || form) return redirect(localLink(page))
      const before = beforeIn(query)
      const found = yield* readInbox(readerOf(session, resource, rules), before)
      return yield* inboxPage(found, before === undefined, {
        account: session,
        inbox: localLink(page),
        accounts: accountPages && linkTo(ACCOUNTS),
        linkTo,
      })
    }
    const signing = signingIn(arrival, session, form)
    if (signing || form) return yield* signing ?? NOT_TAKEN
    if (issuer && (isStale || !mayHoldKey(query)))
      return yield* issuer.begin(arrival, { afresh: query.has(AFRESH) })
    return yield* keyForm({ isInbox: true, issuerLink: issuer && localLink(page, AT_ISSUER) })
  })

  const answer = Effect.fnUntraced(function* (request: EdgeRequest, resource: Resource) {
    const arrival = arrivalOf(request, resource, publicUrl)
    if (!arrival) return yield* NOT_HERE
    const { id, page, query, callback, linkTo } = arrival
    const [session, form] = [yield* sessions.find(arrival), yield* formOf(request, page)]
    if (form?.has("sign_out") && (!session || isSecret(form.get("csrf"), session.csrf)))
      return yield* signOut(arrival, session)
    if (id === INBOX) return yield* inbox(arrival, session, form)
    if (!isApprovalId(id)) {
      const signIn = () =>
        signingIn(arrival, session, form) ??
        (form ? NOT_TAKEN : issuer?.begin(arrival, { afresh: query.has(AFRESH) })) ??
        NOT_HERE
      return yield* accountPages?.answer({ arrival, session, form, signIn }) ?? NOT_HERE
    }

    const standing = yield* desk.read(id)
    const [owner, link] = [ownerOf(standing), localLink(page)]
    if (owner === undefined) return yield* expiredPage({ mayForget: sharing.kind === "process" }, session)
    const { docket } = standing
    const among = session && docket ? approversMet(session, docket, resource) : []
    const isCaller = session?.owners.includes(owner) && mayDecide(session, standing, resource)
    const isStale = session !== undefined && needsNewClaims(session, standing, resource, form !== undefined)
    if (session && (isCaller || among.length > 0) && !isStale) {
      // The Back button, or another tab, may bring a sign-in that is no longer needed.
      if (callback || form?.has("key")) return redirect(link)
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
      return yield* issuer.begin(arrival, { afresh: query.has(AFRESH) })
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
