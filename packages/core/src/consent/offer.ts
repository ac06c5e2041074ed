// The first half of a confirmed call: it shows what the plan would do, and seals that. It changes nothing.
import * as Effect from "effect/Effect"
import type { Question } from "../Call.ts"
import type { CallScope } from "../CallScope.ts"
import type { LedgerUnavailable, ToolRefused } from "../errors.ts"
import type { JsonObject } from "../json.ts"
import { withDetails } from "../ledger/Details.ts"
import type { NewEntry } from "../ledger/Entry.ts"
import type { History } from "../ledger/Ledger.ts"
import { digestOfStep, intentOf } from "../plan/digest.ts"
import { detailsOf, entryFor } from "../plan/execute.ts"
import { historiesOf, type Inspection, inspectPlan } from "../plan/inspect.ts"
import { blockedRefusal } from "../plan/notices.ts"
import { type Actor, homeOf, type Plan } from "../plan/Plan.ts"
import { type Approvers, covers } from "../policy/Approvers.ts"
import { type Level, stricter } from "../policy/Level.ts"
import { gistOf } from "../preview/gist.ts"
import { titleOf } from "../preview/groups.ts"
import type { Preview } from "../preview/Preview.ts"
import { printPreview } from "../preview/text.ts"
import { clipped } from "../preview/visible.ts"
import { withHistory } from "../preview/withHistory.ts"
import type { Reply } from "../result/Reply.ts"
import {
  type Challenge,
  CHALLENGE_LIFETIME_MS,
  type Channel,
  entryIdOf,
  newId,
  type Sealed,
} from "./Challenge.ts"
import { needsOthers } from "./Docket.ts"
import { noPerson, orUnattended, type Pending, pendingReply, tokenReply } from "./notices.ts"
import { lifetimeAt } from "./Venue.ts"

/** Characters of a preview: for a model that decides, for one that only passes it on, and for a terminal. */
const ROOM = { deciding: 16_000, relaying: 3000, terminal: 200_000 }
/** A model repeats a token character by character, so longer preconditions are kept in the safe. */
const MOST_CARRIED = 500

/** A plan that waits for a yes. */
export interface Proposal {
  readonly scope: CallScope
  readonly plan: Plan
  readonly actor: Actor
  readonly level: Level
  readonly approvers: ReadonlyArray<Approvers>
  /** As the caller gave them. */
  readonly args: JsonObject
}

type Offered = Effect.fn.Return<Reply | Question, ToolRefused | LedgerUnavailable>

export const sealedOf = ({ plan: [step], actor }: Proposal): Sealed => ({
  binding: actor.binding,
  tool: step.tool.name,
  digest: digestOfStep(step),
})

export const preconditionsShelfOf = (challengeId: string): string => `preconditions ${challengeId}`

export function pendingOf(
  { scope: { toolset }, plan: [{ tool }], approvers }: Proposal,
  id: string,
  token: string,
  url: string | undefined,
): Pending {
  const canBeApplied = toolset.find("apply_plan") && toolset.find(tool.name)
  return { token, url, approvers, id: canBeApplied && entryIdOf(id) }
}

/** The plan's entry, for a decline. */
export const entryOfProposal = Effect.fnUntraced(function* (
  { scope, plan: [step], actor }: Proposal,
  { id, level }: Challenge,
  action?: string,
): Effect.fn.Return<NewEntry, LedgerUnavailable> {
  const entry = entryFor(scope, { id: entryIdOf(id), actor }, { step, position: 0 })
  const details = { ...detailsOf(scope, step), ...(action && { action }) }
  return { ...entry, level, details: yield* scope.services.safe.lock(details, entry.id) }
})

const issue = Effect.fnUntraced(function* (
  proposal: Proposal,
  channel: Channel,
  now: number,
  { preconditions }: Inspection,
) {
  const { sealer, safe, venue } = proposal.scope.services
  const lifetimeMs = channel === "desk" ? lifetimeAt(venue, proposal) : CHALLENGE_LIFETIME_MS
  const isCarried = JSON.stringify(preconditions).length <= MOST_CARRIED
  const storedId = proposal.plan[0].job?.id
  const challenge: Challenge = {
    // However often a stored plan is offered, every yes is for its one entry.
    id: storedId ? storedId + newId().slice(0, 8) : newId(),
    level: proposal.level,
    channel,
    expiresAt: now + lifetimeMs,
    preconditions: isCarried ? preconditions : undefined,
  }
  if (!isCarried) yield* safe.keep(preconditionsShelfOf(challenge.id), preconditions, lifetimeMs)
  return { challenge, token: yield* sealer.seal(challenge, sealedOf(proposal)) }
})

const textFor = ({ scope }: Proposal, preview: Preview, room: number): string =>
  printPreview(preview, Math.min(room, scope.services.settings.resultBudget / 3))

const atTheDesk = Effect.fnUntraced(function* (
  proposal: Proposal,
  inspection: Inspection,
  histories: ReadonlyArray<History>,
): Offered {
  const { scope, plan, actor, level, approvers, args } = proposal
  const { desk, venue, sealer } = scope.services
  const { caller, reach } = scope.call
  const sealed = sealedOf(proposal)

  /** A model that calls again without its token must not bring its person a second approval. */
  const alreadyFiled = Effect.gen(function* () {
    for (const filed of yield* desk.pending(homeOf(plan[0], actor, scope.toolset).owner)) {
      const asksTheSame = filed.level === level && covers(filed.approvers, approvers)
      const opened = asksTheSame ? yield* sealer.open(filed.token, sealed) : undefined
      const shown =
        opened?.kind === "valid" &&
        (opened.challenge.preconditions ?? (yield* scope.services.safe.fetch(preconditionsShelfOf(filed.id))))
      if (JSON.stringify(shown) === JSON.stringify(inspection.preconditions)) return filed
    }
    return undefined
  })
  const newlyFiled = Effect.gen(function* () {
    const { challenge, token } = yield* issue(proposal, "desk", histories[0]?.now ?? 0, inspection)
    const filed = {
      id: challenge.id,
      level,
      askedAt: challenge.expiresAt - lifetimeAt(venue, proposal),
      expiresAt: challenge.expiresAt,
      entry: yield* entryOfProposal(proposal, challenge, titleOf(inspection.preview)),
      approvers,
      action: titleOf(inspection.preview),
      asker: actor.label ?? actor.name,
      person: caller.person,
      resource: caller.resource,
      terminal: level === "ask" ? venue.terminal : undefined,
      preview: inspection.preview,
      intents: plan.map((step) => intentOf(step, homeOf(step, actor, scope.toolset))),
      token,
    }
    return yield* Effect.as(desk.file(filed, { sealed, args }), filed)
  })

  const joined = yield* alreadyFiled
  const filed = joined ?? (yield* newlyFiled)
  const { id, token } = filed
  const url = yield* Effect.tapError(venue.invite(id, level, caller), () => desk.discard(id))
  if (!joined) yield* desk.announce(filed, url)
  const preview = withHistory(inspection.preview, histories)
  if (!url || !reach?.url || needsOthers(proposal))
    return pendingReply(pendingOf(proposal, id, token, url), textFor(proposal, preview, ROOM.relaying))
  const request = venue.opensPage
    ? "Its page is already open in your browser. Decide there, then go on here."
    : "This needs your approval. Open the page to see what it would do."
  const message = `${clipped(titleOf(preview), 74)}\n${request}`
  return { kind: "link", message, url, state: token }
})

/** Shows the plan to whoever must say yes. `wantsPage` is set when they have asked to see it there. */
export const offer: (
  asked: Proposal,
  wantsPage?: boolean,
) => Effect.Effect<Reply | Question, ToolRefused | LedgerUnavailable> = Effect.fnUntraced(function* (
  asked: Proposal,
  wantsPage = false,
): Offered {
  const { scope, plan, actor } = asked
  const { ledger, safe, venue } = scope.services
  const { caller, reach } = scope.call
  const histories = yield* historiesOf(scope, plan, actor)
  const blockers = histories.flatMap(({ blocker }) => blocker ?? [])
  // Only a person can say that a call which may have run is to run again.
  const level = blockers.length > 0 ? stricter<Level>(asked.level, "ask") : asked.level
  const proposal = { ...asked, level }
  const canAsk = level === "ask" && reach?.form === true
  const canFile =
    venue.takes(level, caller) && (!needsOthers(asked) || venue.approversLifetimeMs !== undefined)
  const isUnreachable = level !== "token" && !canAsk && !canFile

  const blocker = blockers.find(({ state }) => state === "dispatched" || isUnreachable)
  if (blocker) return yield* blockedRefusal(yield* withDetails(blocker, safe), ledger.sharing)
  if (isUnreachable) {
    const remedy = venue.remedy(level, caller)
    return yield* level === "ask"
      ? noPerson(
          "this client cannot ask its user, and there is no page for this caller",
          orUnattended(remedy),
        )
      : noPerson("that must be on a page, and there is none for this caller", remedy)
  }

  const inspection = yield* inspectPlan(scope, plan, actor, histories)
  if (level === "token" && inspection.needsPerson) return yield* offer({ ...asked, level: "ask" }, wantsPage)
  const preview = withHistory(inspection.preview, histories)
  const now = histories[0]?.now ?? 0
  if (level === "token")
    return tokenReply(
      textFor(proposal, preview, ROOM.deciding),
      (yield* issue(proposal, "token", now, inspection)).token,
    )

  const gist = gistOf(preview)
  const isEnough = gist.isEnough || reach?.showsAll === true
  if (canFile && (!canAsk || !isEnough || wantsPage)) return yield* atTheDesk(proposal, inspection, histories)
  if (!isEnough)
    return yield* noPerson(
      "it is too much for the client's question, and there is no page for this caller",
      `Split it into smaller calls. ${venue.remedy(level, caller)}`,
    )
  return {
    kind: "form",
    message: gist.text,
    preview: printPreview(preview, ROOM.terminal),
    offersPage: canFile && venue.hasPage(caller),
    state: (yield* issue(proposal, "form", now, inspection)).token,
  }
})
