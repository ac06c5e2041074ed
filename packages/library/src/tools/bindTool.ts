import {
  anyOneOf,
  type CallContext,
  correctionsBy,
  didYouMean,
  type Findings,
  inSlices,
  isWatched,
  type JsonObject,
  leadingFacts,
  maskedFindings,
  maskedRefusal,
  mayIssueSecret,
  passingOnReveals,
  type PrepareContext,
  type PreparedCall,
  type Reply,
  rulesFor,
  type Steps,
  type Tool,
  type ToolEffect,
  type ToolRefused,
  type Toolset,
  wholeMask,
  withoutSecrets,
} from "@countersign/core"
import * as Effect from "effect/Effect"
import type { Input, InputSchema } from "./input.ts"
import { attempt, bodyOf, DONE, jsonOf } from "./outcome.ts"
import type { Hosting } from "./OwnTool.ts"
import { type Run, runOwn } from "./run.ts"
import { sealedInput } from "./sealedInput.ts"
import type { PlannedWrite, ToolDefinition } from "./ToolDefinition.ts"

export type Definition = Omit<ToolDefinition<InputSchema, never, unknown>, "input">

const replyOf = (value: unknown, refusedParts: ReadonlyArray<JsonObject>): Reply => ({
  body: bodyOf(value),
  facts: refusedParts.length > 0 ? { refused_parts: refusedParts } : undefined,
})

function* masked(reply: Reply, { mask, secrecy }: CallContext, effect: ToolEffect): Steps<Reply> {
  const body = mask && reply.body !== DONE ? yield* mask(reply.body) : reply.body
  return { ...reply, body: mayIssueSecret(effect) ? body : yield* withoutSecrets(body, secrecy) }
}

function findingsOf(value: unknown, context: CallContext): Findings {
  const given: Findings = typeof value === "string" ? { details: value } : (jsonOf(value ?? {}) as Findings)
  const findings = maskedFindings(given, wholeMask(context))
  return { ...findings, facts: findings.facts ?? leadingFacts(findings) }
}

function operationIn(operations: Toolset, name: string): Tool | undefined {
  const found = operations.find(name)
  return found && "prepare" in found ? found : undefined
}

function whyMissing(
  { calls = [], parts = [], dryRuns = [] }: Definition,
  operations: Toolset,
): string | undefined {
  const absent = [...calls, ...parts].find((name) => !operationIn(operations, name))
  if (absent !== undefined) {
    const known = operations.tools.map(({ name, aliases }) => aliases?.[0] ?? name)
    return `it calls ${absent}, which the document lacks or the settings leave out.${didYouMean(absent, known)}`
  }
  const unrehearsed = dryRuns.find((name) => !operationIn(operations, name)?.endpoint?.hasDryRun)
  return unrehearsed && `it needs a dry run of ${unrehearsed}, which declares none.`
}

/** A definition as a tool of one server, or why it cannot be one. */
export function bindTool(
  definition: Definition,
  input: Input,
  { operations, units, rules }: Hosting,
): Tool | string {
  const { name, title, description, effect = "undeclared", permissions, confirm } = definition
  const { calls = [], parts = [], writes, preview, handler } = definition
  const missing = whyMissing(definition, operations)
  if (missing) return missing
  const declared = [...calls, ...parts]

  const prepare = Effect.fnUntraced(function* (
    args: JsonObject,
    preparing: PrepareContext,
  ): Effect.fn.Return<PreparedCall, ToolRefused> {
    const decoded = (yield* input.decode(args)) as never
    const planned = writes ? yield* attempt<ReadonlyArray<PlannedWrite>, never>(() => writes(decoded)) : []
    const steps = yield* Effect.forEach(planned, (write) =>
      preparing.prepare(write.operation, JSON.parse(JSON.stringify(write.args))),
    )
    const sealed = isShown ? yield* sealedInput(args, decoded, input.decode(args)) : args

    const running = <A>(context: CallContext, run: Pick<Run<A>, "body" | "discards" | "finish">) =>
      Effect.mapError(
        runOwn({ ...run, context: passingOnReveals(context), units, operations: declared }),
        (refusal) => maskedRefusal(refusal, wholeMask(context)),
      )
    return {
      args: sealed,
      input: sealed,
      steps: steps.length > 0 && tool.effect !== "read" ? steps : undefined,
      look:
        preview &&
        ((context) =>
          running(context, {
            discards: true,
            body: (given) => preview(decoded, given),
            finish: (value) => findingsOf(value, context),
          })),
      run: (context) =>
        running(context, {
          discards: false,
          body: (given) => handler(decoded, given),
          finish: replyOf,
        }).pipe(Effect.flatMap((reply) => inSlices(() => masked(reply, context, tool.effect)))),
    }
  })

  const own: Pick<Tool, "description" | "effect" | "permissions"> = {
    description,
    effect,
    permissions: permissions ? [anyOneOf(permissions)] : [],
    ...correctionsBy(rulesFor({ name }, rules)),
  }
  const tool: Tool = {
    ...own,
    name,
    title,
    confirm,
    idempotent: definition.idempotent ?? own.effect === "read",
    permissions: [
      ...own.permissions,
      ...calls.flatMap((called) => operationIn(operations, called)?.permissions ?? []),
    ],
    calls: writes && declared.flatMap((called) => operationIn(operations, called) ?? []),
    inputSchema: () => input.jsonSchema,
    prepare,
  }
  const isShown = isWatched(tool, rules)
  return tool
}
