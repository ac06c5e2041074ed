// The gate lets a plan run only on a verified challenge and an explicit yes.
import * as Effect from "effect/Effect"
import { timeLeft } from "../ApiRequest.ts"
import type { Question } from "../Call.ts"
import { type CallScope, needsConfirmation } from "../CallScope.ts"
import { InvalidChallenge, type LedgerUnavailable, ToolRefused } from "../errors.ts"
import type { Json, JsonObject } from "../json.ts"
import { meaningOf, outcomeFields, withDetails } from "../ledger/Details.ts"
import type { Entry } from "../ledger/Entry.ts"
import { digestAhead } from "../plan/digest.ts"
import type { Clearance, Consent } from "../plan/execute.ts"
import { historiesOf } from "../plan/inspect.ts"
import { expiredRefusal, recordedReply } from "../plan/notices.ts"
import { actorOf, ownersOf, type Plan } from "../plan/Plan.ts"
import type { Precondition } from "../plan/Precondition.ts"
import { type Approvers, covers } from "../policy/Approvers.ts"
import { type ConfirmSetting, type Level, levelFor, meets, stricter } from "../policy/Level.ts"
import { TOKEN_ARGUMENT } from "../publish.ts"
import type { Reply } from "../result/Reply.ts"
import { inSlices } from "../turns.ts"
import { type Challenge, entryIdOf, newId } from "./Challenge.ts"
import { awaitedIn, recordDecline } from "./Desk.ts"
import { needsOthers } from "./Docket.ts"
import { declinedReply, pendingReply, unanswered } from "./notices.ts"
import { entryOfProposal, offer, pendingOf, type Proposal, sealedOf, preconditionsShelfOf } from "./offer.ts"
import { claimedIdOf } from "./Sealer.ts"

/** How long a repeat waits for a decision at the desk. */
const DECISION_WAIT_MS = 15_000

/** Leave to run, or what to answer in the meantime. */
export type Passage = { readonly clearance: Clearance } | Reply | Question

type Refusal = ToolRefused | InvalidChallenge | LedgerUnavailable
type Passing = Effect.fn.Return<Passage, Refusal>

const START_AGAIN = "Make the call again without it, for a new preview."

const FAULTS = {
  malformed: `is not one that this server gave out. Nothing was sent. ${START_AGAIN}`,
  mismatch: `is not for this call: it was issued for other arguments (a default that has changed since the preview counts), for another caller or API, or it was altered. This call was not sent. ${START_AGAIN}`,
  foreign:
    "is not known to this server, which has restarted or changed its keys since. If it was used before that, THE CALL MAY ALREADY HAVE RUN. Check with a read whether it took effect before you try again.",
  weak: `is not accepted here, where a person must confirm. Nothing was sent. ${START_AGAIN}`,
}

const verify = Effect.fnUntraced(function* (
  proposal: Proposal,
  token: Json,
): Effect.fn.Return<Challenge, Refusal> {
  const { resumed } = proposal.scope.call
  const refuse = (fault: keyof typeof FAULTS) =>
    Effect.fail<Refusal>(
      resumed && fault !== "foreign"
        ? new InvalidChallenge({ message: `The requestState ${FAULTS[fault]}` })
        : new ToolRefused({
            code: "invalid_confirmation",
            message: `The ${resumed ? "requestState" : TOKEN_ARGUMENT} ${FAULTS[fault]}`,
          }),
    )
  if (typeof token !== "string") return yield* refuse("malformed")
  const opened = yield* proposal.scope.services.sealer.open(token, sealedOf(proposal))
  if (opened.kind !== "valid") return yield* refuse(opened.kind)
  const { level, channel } = opened.challenge
  // The model's token cannot be passed off as the person's answer, nor the state of a question as a token.
  const cameAnotherWay = channel === (resumed ? "token" : "form")
  return cameAnotherWay || !meets(level, proposal.level) ? yield* refuse("weak") : opened.challenge
})

const replyToUsed = Effect.fnUntraced(function* (scope: CallScope, used: Entry) {
  const entry = yield* withDetails(used, scope.services.safe)
  if (!entry.isJob) return recordedReply(entry)
  const { followJob } = yield* Effect.promise(() => import("../job/follow.ts"))
  return yield* followJob(scope, entry)
})

/** The recorded outcome, if the challenge has been used. */
const recorded = Effect.fnUntraced(function* (proposal: Proposal, { id }: Challenge) {
  const entry = yield* proposal.scope.services.ledger.find(entryIdOf(id))
  return entry && (yield* replyToUsed(proposal.scope, entry))
})

const approved = Effect.fnUntraced(function* (
  proposal: Proposal,
  challenge: Challenge,
  by?: Pick<Consent, "approver" | "approvers">,
): Passing {
  const { id, level, expiresAt } = challenge
  const preconditions =
    challenge.preconditions ??
    (yield* proposal.scope.services.safe.fetch<Array<Precondition>>(preconditionsShelfOf(id)))
  if (!preconditions) return (yield* recorded(proposal, challenge)) ?? (yield* expiredRefusal())
  return {
    clearance: {
      id: entryIdOf(id),
      actor: proposal.actor,
      consent: { ...by, level, expiresAt, preconditions },
    },
  }
})

const declined = Effect.fnUntraced(function* (proposal: Proposal, challenge: Challenge): Passing {
  const { services, observers } = proposal.scope
  const entry = yield* entryOfProposal(proposal, challenge)
  const used = yield* recordDecline(services, observers, entry, challenge.expiresAt)
  return used ? yield* replyToUsed(proposal.scope, used) : declinedReply(entry.id, undefined)
})

const fromTheForm = Effect.fnUntraced(function* (proposal: Proposal, challenge: Challenge): Passing {
  const answer = proposal.scope.call.resumed?.answer
  if (answer === "yes") return yield* approved(proposal, challenge)
  if (answer === "no" || answer === "accepted") return yield* declined(proposal, challenge)
  const before = yield* recorded(proposal, challenge)
  return before ?? (yield* answer === "dismissed" ? unanswered() : offer(proposal, answer === "page"))
})

const fromTheDesk = Effect.fnUntraced(function* (
  proposal: Proposal,
  challenge: Challenge,
  token: string,
): Passing {
  const { services, call, deadline } = proposal.scope
  const { desk, venue } = services
  const { id, level } = challenge
  const answer = call.resumed?.answer
  if (answer === "no") return yield* Effect.andThen(desk.discard(id), declined(proposal, challenge))
  // After a restart the person's page is gone, so they are invited again before we wait.
  const isPending = (yield* desk.decision(id, 0)).kind === "pending"
  const url = isPending ? yield* venue.invite(id, level, call.caller) : undefined
  const waitMs = answer === "dismissed" ? 0 : Math.min(DECISION_WAIT_MS, timeLeft(deadline) / 3)
  const decision = yield* desk.decision(id, waitMs)
  if (decision.kind === "approved") {
    const { by: approver, approvers } = decision
    if (covers(approvers, proposal.approvers))
      return yield* approved(proposal, challenge, { approver, approvers })
    // A rule has come since, whose approvers were not asked.
    return (yield* recorded(proposal, challenge)) ?? (yield* offer(proposal))
  }
  if (decision.kind === "declined") return declinedReply(entryIdOf(id), decision.reason)
  const before = yield* recorded(proposal, challenge)
  if (before || decision.kind !== "pending") return before ?? (yield* expiredRefusal())
  const awaited = needsOthers(proposal) ? awaitedIn(yield* desk.read(id)) : []
  return pendingReply(
    pendingOf(awaited.length > 0 ? { ...proposal, approvers: awaited } : proposal, id, token, url),
  )
})

/** The token of this very call, if a person has approved it while the model had none, and it has yet to run. */
const approvedEarlier = Effect.fnUntraced(function* (proposal: Proposal) {
  const { services, call } = proposal.scope
  const { desk, ledger, sealer, venue } = services
  if (!venue.takes(stricter<Level>(proposal.level, "ask"), call.caller)) return undefined
  const latest = yield* desk.latest(sealedOf(proposal))
  if (!latest || (yield* desk.decision(latest.id, 0)).kind !== "approved") return undefined
  const opened = yield* sealer.open(latest.token, sealedOf(proposal))
  const isEnough = opened.kind === "valid" && meets(opened.challenge.level, proposal.level)
  return isEnough && !(yield* ledger.find(entryIdOf(latest.id))) ? latest.token : undefined
})

/** Another call may begin a stored plan while this one looks at it, and its own writes then seem to be a change. */
const unlessBegun = Effect.fnUntraced(function* (
  scope: CallScope,
  [{ job }]: Plan,
  refusal: ToolRefused,
): Passing {
  const begun = job?.id ? yield* scope.services.ledger.find(job.id) : undefined
  return yield* begun ? replyToUsed(scope, begun) : refusal
})

/** `needs` is the policy's word on the plan: nothing for one that may run unasked. */
export const passGate = Effect.fnUntraced(
  function* (
    scope: CallScope,
    plan: Plan,
    needs: { readonly level: ConfirmSetting; readonly approvers: ReadonlyArray<Approvers> } | undefined,
    { args, token: brought }: { readonly args: JsonObject; readonly token: Json | undefined },
  ): Passing {
    const { caller, reach, unconfirmable } = scope.call
    const actor = yield* actorOf(caller)
    yield* inSlices(() => digestAhead(plan, actor, scope.toolset))
    // A write that needs no yes needs a person's all the same once it may already have run.
    const isFree =
      !needs &&
      brought === undefined &&
      (yield* historiesOf(scope, plan, actor)).every(({ blocker }) => !blocker)
    if (isFree) return { clearance: { id: newId(), actor } }
    if (unconfirmable) return yield* needsConfirmation(plan[0].tool)

    const level = levelFor(needs?.level ?? "token", reach?.form ?? false)
    const proposal = { scope, plan, actor, args, level, approvers: needs?.approvers ?? [] }
    const token = brought ?? (yield* approvedEarlier(proposal))
    if (token === undefined) return yield* offer(proposal)
    const challenge = yield* verify(proposal, token)
    switch (challenge.channel) {
      case "token":
        return yield* approved(proposal, challenge)
      case "form":
        return yield* fromTheForm(proposal, challenge)
      case "desk":
        return yield* fromTheDesk(proposal, challenge, token as string)
    }
  },
  (passing, scope, plan) =>
    Effect.catchTag(passing, "ToolRefused", (refusal) => unlessBegun(scope, plan, refusal)),
)

/**
 * A call that brings a used confirmation back may be refused for any reason, such as a document that has changed
 * since. The model must still hear that the write went out, so this gives the refusal that says so.
 */
export const recall = Effect.fnUntraced(function* (
  { services: { ledger, safe }, call }: CallScope,
  token: Json,
  { code }: ToolRefused,
): Effect.fn.Return<ToolRefused | undefined, LedgerUnavailable> {
  const id = typeof token === "string" ? claimedIdOf(token) : undefined
  const found = id === undefined ? undefined : yield* ledger.find(id)
  const owners = ownersOf(yield* actorOf(call.caller))
  if (!found || !owners.includes(found.owner) || found.state === "declined" || found.state === "not_sent")
    return undefined
  const entry = yield* withDetails(found, safe)
  const message = `This confirmation was used before, for the call under outcome. ${meaningOf(entry)} The call as it stands now is not the one that was confirmed, or cannot be checked, and was not run.`
  return new ToolRefused({ code, message, details: { outcome: outcomeFields(entry) } })
})
