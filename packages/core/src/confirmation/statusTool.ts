import * as Effect from "effect/Effect"
import { flatProblems, type FlatSchema, invalidArguments } from "../arguments.ts"
import type { Caller } from "../Caller.ts"
import { ToolRefused } from "../errors.ts"
import { jsonReply } from "../result/Reply.ts"
import { OPEN_READ, type Tool } from "../Tool.ts"
import type { Ledger } from "./Ledger.ts"
import { meaningOf, outcomeFields } from "./notices.ts"

export const STATUS_TOOL = "confirmation_status"
const RECENT = 20

const INPUT_SCHEMA: FlatSchema = {
  type: "object",
  properties: {
    id: { type: "string", description: `An outcome's id. Leave it out for your last ${RECENT}.` },
  },
  additionalProperties: false,
}

/** Tells callers how their own confirmations ended. Another caller's is as absent as one that never was. */
export function statusTool(ledger: Ledger["Service"]): Tool {
  const answer = Effect.fnUntraced(
    function* (id: string | undefined, caller: Caller) {
      const { binding } = yield* caller.identity
      if (!id)
        return jsonReply({ outcomes: (yield* ledger.list({ binding, limit: RECENT })).map(outcomeFields) })
      const entry = /^[0-9a-f]{32}$/.test(id) ? yield* ledger.find(id) : undefined
      if (entry?.binding === binding)
        return jsonReply({ outcome: outcomeFields(entry), message: meaningOf(entry) })
      const message = "None of your used confirmations has this id. Leave id out to list them."
      return yield* new ToolRefused({ code: "not_found", message })
    },
    Effect.catchTag(
      "LedgerUnavailable",
      ({ message }) => new ToolRefused({ code: "ledger_unavailable", message }),
    ),
  )
  return {
    name: STATUS_TOOL,
    title: "Check how a confirmed call ended",
    description:
      "Tells whether a call that you confirmed was declined, is running, succeeded, failed or has an unknown outcome.",
    ...OPEN_READ,
    inputSchema: () => INPUT_SCHEMA,
    prepare(args) {
      const { id } = args
      const problems = flatProblems(INPUT_SCHEMA, args)
      if (problems.length > 0) return Effect.fail(invalidArguments(problems))
      return Effect.succeed({
        requests: [],
        run: ({ caller }) => answer(typeof id === "string" ? id : undefined, caller),
      })
    },
  }
}
