// Each loads its code at its first call.
import * as Effect from "effect/Effect"
import { checkFlat, type FlatSchema } from "../arguments.ts"
import { lazyRead } from "../lazyRead.ts"
import { OPEN_READ, type Tool } from "../Tool.ts"

const APPLY_SCHEMA: FlatSchema = {
  type: "object",
  properties: {
    plan: { type: "string", description: "A plan's or a pending call's id" },
    steps: {
      type: "array",
      description: "Or the writes themselves",
      items: {
        type: "object",
        properties: { name: { type: "string" }, arguments: { type: "object", additionalProperties: true } },
      },
    },
    stop: { type: "boolean", description: "Ends or withdraws it" },
  },
  additionalProperties: false,
}

export const applyPlanTool: Tool = {
  name: "apply_plan",
  title: "Apply a plan",
  description:
    "Shows a plan to the user, and after one yes sends its writes in order. It stops at the first that fails. A repeat sends nothing, and tells how it stands.",
  ...OPEN_READ,
  effect: "undeclared",
  idempotent: false,
  confirmed: "always",
  inputSchema: () => APPLY_SCHEMA,
  prepare: (args) =>
    checkFlat(APPLY_SCHEMA, args).pipe(
      Effect.andThen(Effect.promise(() => import("./apply.ts"))),
      Effect.flatMap(({ prepareApply }) => prepareApply(args)),
    ),
}

const UNDO_SCHEMA: FlatSchema = {
  type: "object",
  properties: { id: { type: "string", description: "An outcome's id" } },
  required: ["id"],
  additionalProperties: false,
}

export const planUndoTool: Tool = {
  name: "plan_undo",
  title: "Plan an undo",
  description:
    "Makes a plan that takes back a write or a whole plan, and lists what cannot be. Sends nothing.",
  ...lazyRead(UNDO_SCHEMA, async () => (await import("./undo.ts")).answerUndo),
}
