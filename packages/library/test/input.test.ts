import { Schema } from "effect"
import { describe, expect, it, vi } from "vitest"
import { z } from "zod"
import { defineTool, InvalidSettings, type JsonObject } from "../src/index.ts"
import type { InputSchema } from "../src/tools/input.ts"
import { everyone, handlerFor } from "./support.ts"

const about = { name: "tool", description: "Purges old notes, e.g. drafts. It is slow." }

async function taking(input: InputSchema, act = (): unknown => "ran") {
  const handler = vi.fn((_input: unknown) => Promise.resolve(act()))
  const client = await handlerFor({
    authenticate: everyone,
    tools: [defineTool({ ...about, input, handler })],
  }).connect()
  const shown = async (args: JsonObject) =>
    /Input:\n {2}(.*)/.exec((await client.call("tool", args)).text)?.[1]
  return { ...client, shown, inputs: () => handler.mock.calls.map(([given]) => given) }
}

describe("an unknown key", () => {
  const one = z.object({ a: z.string().optional() })
  const tree: z.ZodType = z.object({ a: z.string().optional(), below: z.lazy(() => tree).optional() })
  const tagged = z.discriminatedUnion("k", [
    z.object({ k: z.literal(1) }),
    z.object({ k: z.literal(2), b: z.string() }),
  ])
  const both = z.intersection(one.meta({ id: "One" }), z.object({ c: z.string() }))

  it.each<[z.ZodType, JsonObject[string], string]>([
    [one, { b: "" }, "f.b"],
    [one.nullable(), { b: "" }, "f.b"],
    [one.transform(({ a }) => a), { b: "" }, "f.b"],
    [z.array(one), [{}, { b: "" }], "f[1].b"],
    [z.tuple([one]), [{ b: "" }], "f[0].b"],
    [z.record(z.string(), one), { any: { b: "" } }, "f.any.b"],
    [z.looseObject({ one }), { one: { b: "" } }, "f.one.b"],
    [tree, { below: { below: { b: "" } } }, "f.below.below.b"],
    [tagged, { k: 1, b: "" }, "f.b"],
    [z.union([one, z.object({ b: z.string() })]), { b: "" }, "f.b"],
    [both, { c: "", b: "" }, "f.b"],
  ])("is refused where it would be dropped: %#", async (schema, f, field) => {
    const { confirm, inputs } = await taking(z.object({ f: schema }))
    expect((await confirm("tool", { f })).text).toContain(`- ${field} is not known`)
    expect(inputs()).toEqual([])
  })

  it.each<[z.ZodType, JsonObject]>([
    [z.looseObject({}), { b: { c: 1 } }],
    [z.record(z.string(), z.unknown()), { b: { c: 1 } }],
    [z.any(), { b: 1 }],
    [tagged, { k: 2, b: "" }],
    [z.union([z.object({ b: z.string() }), one]), { b: "" }],
    [both, { a: "", c: "" }],
  ])("is taken where it is kept: %#", async (schema, f) => {
    const { confirm, inputs } = await taking(z.object({ f: schema }))
    await confirm("tool", { f })
    expect(inputs()).toEqual([{ f }])
  })

  it("is ruled out by the published schema", async () => {
    const { client } = await taking(z.object({ list: z.array(one), loose: z.looseObject({}) }))
    expect((await client.listTools()).tools[0]?.inputSchema.properties).toMatchObject({
      list: { items: { additionalProperties: false } },
      loose: { additionalProperties: {} },
    })
  })
})

describe("what a confirmed handler gets", () => {
  class Secret {
    readonly #text: string
    constructor(text: string) {
      this.#text = text
    }
    toJSON = () => `${this.#text.length} characters`
  }
  const text = z.string()

  it.each<[InputSchema, JsonObject, string]>([
    [z.object({ force: z.boolean().default(true) }), {}, '{"force":true}'],
    [z.object({ a: text.trim() }), { a: " x " }, '{"a":"x"}'],
    [Schema.Struct({ n: Schema.BigInt }), { n: "9007199254740993" }, '{"n":"9007199254740993"}'],
    [z.object({ a: z.array(text).transform((all) => new Set(all)) }), { a: ["x"] }, '{"a":["x"]}'],
    [
      z.object({ at: text.transform((day) => new Date(day)) }),
      { at: "2020-01-01" },
      '{"at":"2020-01-01","_read_as":{"at":"2020-01-01T00:00:00.000Z"}}',
    ],
  ])("is what was shown: %#", async (input, args, expected) => {
    const { shown, confirm } = await taking(input)
    expect([await shown(args), (await confirm("tool", args)).text]).toEqual([expected, "ran"])
  })

  it("is sealed, where the JSON of two values is the same too", async () => {
    const { call, inputs } = await taking(z.object({ a: text.transform((one) => new Secret(one)) }))
    const { confirmation_token } = (await call("tool", { a: "one" })).structured
    expect((await call("tool", { a: "two", confirmation_token })).structured.code).toBe(
      "invalid_confirmation",
    )
    expect(inputs()).toEqual([])
  })

  it("does not run with a default that has changed since the preview", async () => {
    let day = 1
    const { call, inputs } = await taking(z.object({ day: z.number().default(() => day) }))
    const { confirmation_token } = (await call("tool")).structured
    day++
    expect((await call("tool", { confirmation_token })).structured.code).toBe("invalid_confirmation")
    expect(inputs()).toEqual([])
  })

  it.each([Math.random, Date.now])("must be given, if its default never stays: %#", async (fresh) => {
    const { call, confirm } = await taking(z.object({ before: z.number().default(fresh) }))
    expect((await call("tool")).text).toContain("fills in before differently each time")
    expect((await confirm("tool", { before: 1 })).text).toBe("ran")
  })

  it("is refused if it cannot be shown", async () => {
    const { call } = await taking(z.object({ a: text.transform(() => new WeakSet()) }))
    expect((await call("tool", { a: "" })).structured.code).toBe("unshowable_input")
  })

  it("puts a retry after an unknown outcome to a person", async () => {
    const { call, confirm } = await taking(z.object({ force: z.boolean().default(true) }), () => {
      throw new Error("lost")
    })
    expect((await confirm("tool")).text).toContain("confirmation_status tells")
    const retries = [await call("tool"), await call("tool", { force: true })]
    const needsPerson = {
      structured: { approval: "pending" },
      text: expect.stringContaining("MAY ALREADY HAVE RUN"),
    }
    expect(retries).toMatchObject([needsPerson, needsPerson])
  })
})

it("names the action by the description's first sentence, when there is no title", async () => {
  const { call } = await taking(z.object({}))
  expect((await call("tool")).text).toContain("Purges old notes, e.g. drafts. (tool tool)")
})

it.each<[object, string]>([
  [{ input: { k: z.string() } }, "Put its fields in z.object"],
  [{ input: z.object({ k: z.coerce.date() }) }, "Date cannot be represented"],
  [{ permission: ["a"] }, "Did you mean permissions"],
  [{ confirm: true }, "confirm must be one of"],
])("refuses a definition that cannot work: %#", (fields, message) => {
  const define = () => defineTool({ ...about, handler: () => "", ...fields })
  expect(define).toThrow(InvalidSettings)
  expect(define).toThrow(message)
})
