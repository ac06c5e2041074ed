// `npm run typecheck` is what checks this file.
import { Context, Data, Effect, Layer, Schema } from "effect"
import { expectTypeOf, it } from "vitest"
import { z } from "zod"
import {
  apiKeyAuthenticator,
  type createCountersignHandler,
  defineAuth,
  defineTool,
  jwtAuthenticator,
  type OwnTool,
  ToolRefused,
} from "../src/index.ts"

class Orders extends Context.Service<Orders, { readonly count: number }>()("Orders") {}
class Mail extends Context.Service<Mail, { readonly sent: number }>()("Mail") {}
class NotFound extends Data.TaggedError("NotFound") {}
class Shipped extends Data.TaggedError("Shipped") {}

const about = { name: "tool", description: "" }
const orders = Layer.succeed(Orders, { count: 1 })

const auth = defineAuth({
  authenticators: {
    user: jwtAuthenticator({
      issuers: [],
      principal: ({ sub }) => (typeof sub === "string" ? { user: sub } : undefined),
    }),
    robot: apiKeyAuthenticator({ lookup: () => ({ principal: { robot: 7 } }) }),
  },
  units: {
    user(principal) {
      expectTypeOf(principal).toEqualTypeOf<{ user: string }>()
      return Layer.merge(orders, Layer.succeed(Mail, { sent: 0 }))
    },
    robot: orders,
  },
})

it("infers the principal, the input, and the services that every unit has", () => {
  const tool = auth.defineTool({
    ...about,
    input: Schema.Struct({ at: Schema.Date }),
    handler(input, { principal, unit }) {
      expectTypeOf(input).toEqualTypeOf<{ readonly at: Date }>()
      expectTypeOf(principal).toEqualTypeOf<{ user: string } | { robot: number }>()
      expectTypeOf(unit.get(Orders)).toEqualTypeOf<{ readonly count: number }>()
      // @ts-expect-error A robot's unit has no Mail.
      unit.get(Mail)
      return Orders.useSync(({ count }) => count)
    },
  })
  expectTypeOf(tool).toEqualTypeOf<OwnTool<{ user: string } | { robot: number }, Orders>>()
  defineTool({
    ...about,
    input: z.object({ n: z.number().default(1) }),
    handler: (input) => void expectTypeOf(input).toEqualTypeOf<{ n: number }>(),
  })
  // @ts-expect-error Nor can an Effect ask for it.
  auth.defineTool({ ...about, handler: () => Mail.useSync(({ sent }) => sent) })
})

it("does not compile an error that is not mapped to a refusal", () => {
  const cancel: Effect.Effect<string, NotFound | Shipped> = Effect.succeed("")
  const refuse = () => new ToolRefused({ message: "No." })
  expectTypeOf(
    defineTool({ ...about, handler: () => Effect.catchTags(cancel, { NotFound: refuse, Shipped: refuse }) }),
  ).toEqualTypeOf<OwnTool>()
  auth.defineTool({
    ...about,
    // @ts-expect-error Shipped is not mapped.
    preview: () => Effect.catchTags(cancel, { NotFound: refuse }),
    handler: () => "",
  })
  // @ts-expect-error Shipped is not mapped.
  defineTool({ ...about, handler: () => Effect.catchTags(cancel, { NotFound: refuse }) })
})

it("does not compile a tool on a server that lacks what it needs", () => {
  const needsMail = defineTool({ ...about, handler: () => Mail.useSync(({ sent }) => sent) })
  const needsOrders = defineTool({ ...about, handler: () => Orders.useSync(({ count }) => count) })
  expectTypeOf((create: typeof createCountersignHandler) => [
    create({ auth, tools: [needsOrders] }),
    // @ts-expect-error Not every unit has Mail.
    create({ auth, tools: [needsMail] }),
    // @ts-expect-error Here there is no unit at all.
    create({ authenticate: () => undefined, tools: [needsOrders] }),
  ]).toBeFunction()
})
