import { randomUUID } from "node:crypto"
import * as Effect from "effect/Effect"
import { type LedgerUnavailable, ToolRefused } from "../errors.ts"
import { type Findings, type Preview, previewText } from "../preview/Preview.ts"
import { Settings } from "../Settings.ts"
import type { Tool } from "../Tool.ts"
import { Approvals } from "./Approvals.ts"
import { type Challenge, CHALLENGE_LIFETIME_MS, type Level } from "./Challenge.ts"
import type { GateAnswer, GatedCall } from "./GatedCall.ts"
import { readsOnly } from "./guard.ts"
import { Ledger } from "./Ledger.ts"
import { meets, offeredLevel } from "./level.ts"
import { approvalReply, blockedRefusal, tokenReply, warningsFrom } from "./notices.ts"
import { Sealer } from "./Sealer.ts"

const PREVIEW_ROOM = 16_000

const noPerson = () =>
  new ToolRefused({
    code: "no_person",
    message:
      "A person must confirm this call, but this client offers no form elicitation and this server has no approval page for this caller. Nothing was sent.",
  })

const firstSentence = (text: string): string =>
  text
    .trim()
    .split(/(?<=[.!?])\s+(?!\p{Ll})|\n/u, 1)
    .join()

/** An operation's request already says what its description would. */
const actionOf = ({ title, endpoint, description, name }: Tool): string =>
  title ?? ((!endpoint && firstSentence(description)) || name)

const findingsOf = ({ prepared, context }: GatedCall): Effect.Effect<Findings, ToolRefused> =>
  prepared.preview?.({ ...context, send: readsOnly(context.send) }) ?? Effect.succeed({})

/** The first half of a destructive call: shows what it would do, and seals that. It changes nothing. */
export const issueChallenge = Effect.fnUntraced(function* (
  gated: GatedCall,
  required: Level,
): Effect.fn.Return<GateAnswer, ToolRefused | LedgerUnavailable, Ledger | Sealer> {
  const { tool, call, prepared, subject } = gated
  const ledger = yield* Ledger
  const history = yield* ledger.history(gated.intent)
  const blocker =
    history.unsettled && history.unsettled.blocksUntil > history.now ? history.unsettled : undefined
  if (blocker?.state === "dispatched") return yield* blockedRefusal(blocker)

  const approvals = yield* Approvals
  const page = approvals?.reaches(call.caller) ? approvals : undefined
  // Only a person can say that a call which may have run is to run again.
  const level = offeredLevel(
    blocker && !meets(required, "ask") ? "ask" : required,
    call.reach,
    page !== undefined,
  )
  if (!level) return yield* blocker ? blockedRefusal(blocker, ledger.shared) : noPerson()

  const findings = yield* findingsOf(gated)
  const preview: Preview = {
    ...findings,
    tool: tool.name,
    action: findings.action ?? actionOf(tool),
    input: prepared.input,
    requests: prepared.requests,
    warnings: warningsFrom(history),
  }
  const challenge: Challenge = {
    id: randomUUID().replaceAll("-", ""),
    level,
    expiresAt: history.now + (level === "approval" && page ? page.lifetimeMs : CHALLENGE_LIFETIME_MS),
    etag: findings.etag,
    lifts: blocker?.id,
  }
  const state = (yield* Sealer).seal(challenge, subject)
  const text = previewText(preview, Math.min(PREVIEW_ROOM, (yield* Settings).resultBudget / 3))

  if (level === "ask")
    return { kind: "question", message: `Run this call? It may not be reversible.\n\n${text}`, state }
  if (level === "token" || !page) return tokenReply(text, state)
  yield* page.request({ challenge, subject, intent: gated.intent, caller: call.caller, preview })
  const url = yield* page.urlOf(challenge.id, call.caller)
  if (!call.reach?.url) return approvalReply(state, url, text)
  return {
    kind: "link",
    message: `${tool.name} needs your approval. Open the page to see what it would do.`,
    url,
    state,
  }
})
