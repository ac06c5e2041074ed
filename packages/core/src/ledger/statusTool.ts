import type { FlatSchema } from "../arguments.ts"
import { lazyRead } from "../lazyRead.ts"
import type { Tool } from "../Tool.ts"

export const STATUS_TOOL = "confirmation_status"

const text = (description: string) => ({ type: "string", description })

const INPUT_SCHEMA: FlatSchema = {
  type: "object",
  properties: {
    id: text("Opens one outcome or plan"),
    state: text("Such as unknown or failed"),
    tool: { type: "string" },
    since: text("Such as 2h, 7d or 2027-01-31T09:00Z"),
    until: { type: "string" },
    cursor: text("For the next page"),
    limit: { type: "integer", minimum: 1, maximum: 100 },
  },
  additionalProperties: false,
}

/** Tells callers what they have changed. Another caller's entry is as absent as one that never was. */
export const statusTool: Tool = {
  name: STATUS_TOOL,
  title: "See what you changed",
  description:
    "Lists your writes, newest first, each with its target, time and outcome, and what waits for approval.",
  ...lazyRead(INPUT_SCHEMA, async () => (await import("./history.ts")).answerStatus),
}
