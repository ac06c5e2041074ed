// What the person of an approval sees and does, however they came to be known.
import {
  type Decided,
  Desk,
  Ledger,
  needsOthers,
  Safe,
  type Standing,
  stepEntriesOf,
  type Stored,
} from "@countersign/core"
import type { HttpAnswer } from "@countersign/mcp"
import * as Effect from "effect/Effect"
import { isSecret } from "./form.ts"
import { NOT_TAKEN, redirect } from "./html.ts"
import { isFinal, type Outcome, outcomePage } from "./outcomePage.ts"
import { questionPage, REASON_LENGTH } from "./questionPage.ts"
import type { Visitor } from "./Visitor.ts"

export interface Visited {
  readonly answer: HttpAnswer
  /** Set when the browser will come again by itself, for the outcome. */
  readonly returns: boolean
}

/** Only a form changes anything. */
export type Visit = (
  visitor: Visitor,
  standing: Standing,
  form: URLSearchParams | undefined,
) => Stored<Visited>

function decisionIn(form: URLSearchParams, { name: by = "", among }: Visitor): Decided | undefined {
  const reason = form.get("reason")?.replace(/\s+/g, " ").trim().slice(0, REASON_LENGTH) || undefined
  const choices = new Map<string | null, Decided>([
    ["approve", { kind: "approved", by, approvers: among }],
    ["decline", { kind: "declined", by, reason }],
  ])
  return choices.get(form.get("decision"))
}

/** Whether what stands is what this answer asked for, as after a double click. */
function agrees({ kind }: Decided, { decision, entry }: Standing): boolean {
  if (!entry) return decision.kind === kind
  return (entry.state === "declined") === (kind === "declined")
}

export const makeVisit: Effect.Effect<Visit, never, Desk | Ledger | Safe> = Effect.gen(function* () {
  const [desk, ledger, safe] = [yield* Desk, yield* Ledger, yield* Safe]

  const outcome = Effect.fnUntraced(function* (visitor: Visitor, standing: Standing, late?: Outcome["late"]) {
    const steps = standing.entry?.steps ? yield* stepEntriesOf(standing.entry.id, ledger, safe) : []
    const answer = yield* outcomePage({ standing, steps, late }, visitor)
    return { answer, returns: !late && !isFinal(standing) }
  })

  return Effect.fnUntraced(function* (visitor, standing, form) {
    const { decision, filed, docket } = standing
    if (!form) {
      if (!filed || decision.kind !== "pending") return yield* outcome(visitor, standing)
      return { answer: yield* questionPage({ ...standing, filed }, decision.msLeft, visitor), returns: false }
    }
    const refused = { answer: yield* NOT_TAKEN, returns: false }
    if (!isSecret(form.get("csrf"), visitor.csrf)) return refused
    const isCaller = visitor.among.length === 0
    if (isCaller && docket && form.get("decision") === "withdraw") {
      const isWithdrawn = yield* desk.withdraw(docket)
      const after = yield* desk.read(visitor.id)
      if (isWithdrawn || after.entry?.state === "declined")
        return { answer: redirect(visitor.link), returns: true }
      return yield* outcome(visitor, after, "withdrawn")
    }
    const decided = decisionIn(form, visitor)
    if (!decided || (isCaller && docket && needsOthers(docket))) return refused
    const isTaken = filed !== undefined && (yield* desk.decide(filed, decided))
    const after = isTaken ? undefined : yield* desk.read(visitor.id)
    // By a redirect, so that a reload or the Back button does not send the form again.
    if (!after || agrees(decided, after)) return { answer: redirect(visitor.link), returns: true }
    return yield* outcome(visitor, after, decided.kind)
  })
})
