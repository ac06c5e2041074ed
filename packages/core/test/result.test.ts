import { search } from "@jmespath-community/jmespath"
import { Effect } from "effect"
import fc from "fast-check"
import { describe, expect, test } from "vitest"
import {
  compileSelect,
  exactNumber,
  isObject,
  type Json,
  type JsonObject,
  jsonReply,
  MIN_RESULT_BUDGET,
  parseJson,
  plainJson,
  type Reply,
  shape,
  valueOf,
} from "../src/index.ts"

const SEEDED = { seed: 1, numRuns: 300 }
const BUDGET = 40_000
const BIG = "9007199254740993"
const many = <A>(length: number, make: (index: number) => A) =>
  Array.from({ length }, (_, index) => make(index))

const budgets = fc.integer({ min: MIN_RESULT_BUDGET, max: 9000 })
const texts = fc
  .tuple(
    fc.oneof(fc.string({ unit: "binary" }), fc.constantFrom('"', "\u0001", "😀", "\ud800")),
    fc.constantFrom(1, 1, 30, 2000),
  )
  .map(([text, times]) => text.repeat(times))
const keys = fc.oneof(
  fc.constantFrom("id", "name", "next", "items", "a_id", "__proto__"),
  fc.string({ unit: "binary" }),
  texts,
)
const { values, objects } = fc.letrec<{ values: Json; objects: JsonObject }>((tie) => ({
  values: fc.oneof(
    { maxDepth: 3 },
    fc.oneof(
      texts,
      fc.integer(),
      fc.constantFrom(null, true, exactNumber(BIG), exactNumber("7".repeat(3000))),
    ),
    tie("objects"),
    fc.array(tie("values"), { maxLength: 5 }),
    fc
      .tuple(fc.jsonValue({ maxDepth: 1 }), fc.boolean())
      .map(([item, isList]) =>
        isList ? many(300, () => item) : Object.fromEntries(many(300, (index) => [`k${index}`, item])),
      ),
  ),
  objects: fc.array(fc.tuple(keys, tie("values")), { maxLength: 6 }).map(Object.fromEntries),
}))

function shaped(reply: Reply, budget = BUDGET) {
  const { text = "", note = "", structured = {} } = shape(reply, budget, false)
  const printed = JSON.stringify(structured)
  expect(Math.max(text.length + note.length, printed.length)).toBeLessThanOrEqual(budget)
  expect(text + note + printed).not.toContain("exact-")
  const { cut } = isObject(structured._response) ? structured._response : { cut: undefined }
  return { text, printed, structured, cut }
}

describe("shape", () => {
  test.each([true, false])("of a long error neither says that it wrote nor offers a select (%s)", (wrote) => {
    const reply = { ...jsonReply({ errors: many(9000, (n) => `Error ${n}`) }), isError: true }
    expect(shape(reply, BUDGET, wrote).structured).toMatchObject({
      _response: { cut: { how_to_get: expect.stringMatching(/^This is an error/) } },
    })
  })

  test("gives no select for a fact that it cuts, since none reaches it", () => {
    const reply = { ...jsonReply({ id: 1 }), facts: { warning: "w".repeat(5000) } }
    expect(shape(reply, MIN_RESULT_BUDGET, false).structured).toMatchObject({
      _response: { cut: { left_out: ["part of _response.warning"] } },
    })
  })

  test("any JSON fits in both forms, which agree, and is whole unless it says that it is cut", () => {
    const property = fc.property(
      values,
      fc.option(objects, { nil: undefined }),
      budgets,
      (value, facts, budget) => {
        const { text, printed, cut } = shaped({ ...jsonReply(value), facts }, budget)
        expect(plainJson(parseJson(text))).toEqual(plainJson(parseJson(printed)))
        const whole = { ...(isObject(value) ? value : { data: value }), _response: facts }
        if (!cut) expect(printed).toBe(JSON.stringify(plainJson(whole)))
      },
    )
    fc.assert(property, SEEDED)
  })

  test("any text fits, and is whole unless it says that it is cut", () => {
    const property = fc.property(
      texts,
      fc.option(objects, { nil: undefined }),
      budgets,
      (whole, facts, budget) => {
        const { text, cut } = shaped({ body: { kind: "text", text: whole }, facts }, budget)
        expect(cut ? whole.startsWith(text) : whole === text).toBe(true)
      },
    )
    fc.assert(property, SEEDED)
  })

  const text = "a😀é".repeat(BUDGET)
  const numbers = Array.from({ length: BUDGET }, (_, at) => at)

  test.each<[string, Reply, string | undefined, string]>([
    ["a text", { body: { kind: "text", text } }, undefined, text],
    ["a text in JSON", jsonReply({ log: text }), "log", text],
    ["a list", jsonReply({ a: { b: numbers } }), "a.b[0:]", numbers.join("")],
    ["what is picked from a list", jsonReply(numbers.map((id) => ({ id }))), "[].id", numbers.join("")],
  ])("following the select that a cut names reads %s to its end", async (_, reply, first, whole) => {
    let [select, read, longest] = [first, "", 0]
    do {
      const projected = select
        ? Effect.flatMap(compileSelect(select), (project) => project(reply))
        : Effect.succeed(reply)
      const { text: shown, structured, cut } = shaped(await Effect.runPromise(projected))
      read += ([structured.data ?? shown].flat() as Array<string | number>).join("").replace(/…$/, "")
      select = cut ? /(?:: |select \\")([^":]*\[\d+:\])/.exec(JSON.stringify(cut))?.[1] : undefined
      longest = Math.max(longest, select?.length ?? 0)
    } while (select)
    expect([read, longest < 20]).toEqual([whole, true])
  })

  test("the cursor and every id of a page survive whatever is beside them", () => {
    const property = fc.property(
      fc.array(texts, { maxLength: 20 }),
      values,
      budgets,
      (bodies, extra, budget) => {
        const ids = bodies.map((_, index) => ({ id: `id-${index}` }))
        const metadata = { continue: "c".repeat(300) }
        const items = ids.map((id, index) => ({ body: bodies[index], ...id }))
        const { structured } = shaped(jsonReply({ items, metadata: { extra: [extra], ...metadata } }), budget)
        expect(structured).toMatchObject({ items: ids, metadata })
      },
    )
    fc.assert(property, SEEDED)
  })

  test.each<[string, () => Json, RegExp]>([
    ["100,000 items", () => many(100_000, (id) => ({ id, note: "x".repeat(50) })), /of the 100000 items/],
    [
      "100,000 keys",
      () => ({ ...Object.fromEntries(many(100_000, (n) => [`k${n}`, { n }])), next: "page-2" }),
      /"next":"page-2".*of the 100001 keys/,
    ],
    ["one huge string", () => ({ log: "line\n".repeat(1_000_000), id: 7 }), /"id":7.*the end of log/],
    ["one huge item among small ones", () => ["a", "x".repeat(100_000), "z"], /…","z"\]/],
  ])("%s use most of the budget, and the cut is named", (_, make, expected) => {
    const { text } = shaped(jsonReply(make()))
    expect(text.length).toBeGreaterThan(BUDGET * 0.9)
    expect(text).toMatch(expected)
  })

  test.each([
    ["[", "]"],
    ['{"a":', "}"],
  ])("10,000 levels of %s are cut", (open, close) => {
    expect(shaped(jsonReply(parseJson(`${open.repeat(10_000)}1${close.repeat(10_000)}`))).cut).toBeDefined()
  })

  test("the cut answer of a write does not invite a repeat", () => {
    expect(shape(jsonReply("x".repeat(BUDGET)), BUDGET, true).text).toContain("do not repeat it")
  })
})

describe("select", () => {
  const answer = {
    items: [
      { id: exactNumber(BIG), name: "a" },
      { id: 2, name: "b" },
    ],
  }
  const select = async (expression: string, value: Json = answer) =>
    Effect.runPromise(Effect.flatMap(compileSelect(expression), (project) => project(jsonReply(value))))

  test.each([
    ["items[].name", ["a", "b"]],
    [`items[?id=='${BIG}'].name`, ["a"]],
    [`items[?id==\`${BIG}\`].name`, ["a"]],
    [`items[?id!=\`${BIG}\`].name`, ["b"]],
    ["items[?id==`9007199254740992`].name", []],
    ["items[?id>`9007199254740992`].name", ["a"]],
    ["items[?id>`1`].name", ["a", "b"]],
    [`items[?contains(\`[${BIG}]\`, to_number(id))].name`, ["a"]],
    [`['\`${BIG}\`', \`"a\\\`"\`]`, [`\`${BIG}\``, "a`"]],
    ["[sort_by(items, &id)[].name, max(items[].id), min_by(items, &id).name]", [["b", "a"], BIG, "b"]],
    ["[sort(`[10, 9]`), max_by(items, &name).name, max(`[]`)]", [[9, 10], "b", null]],
    ["items[0].id | [@, @[0:4], length(@)]", [BIG, "9007", 16]],
    ["let $n = items[0].name in items[].join('', [name, $n])", ["aa", "ba"]],
    ["[constructor, __proto__, items[0].toString]", [null, null, null]],
  ])("%s", async (expression, expected) => {
    expect(valueOf(await select(expression))).toEqual(expected)
  })

  test("slices a text as it does the list of its characters", async () => {
    const index = fc.option(fc.integer({ min: -9, max: 9 }), { nil: "" })
    const characters = fc.array(fc.constantFrom("a", "b", "é", "😀"), { maxLength: 7 })
    const step = fc.constantFrom("", 1, 2, -1)
    const agrees = fc.asyncProperty(characters, index, index, step, async (list, ...bounds) => {
      const slice = `[${bounds.join(":")}]`
      expect(valueOf(await select(slice, list.join("")))).toBe(
        (search(list, slice) as Array<string>).join(""),
      )
    })
    await fc.assert(agrees, { seed: 1, numRuns: 300 })
  })

  test("gives the end of a very long text", async () => {
    expect(valueOf(await select("log[-7:]", { log: `${"a line\n".repeat(1_000_000)}the end` }))).toBe(
      "the end",
    )
  })

  test("trims a long text in linear time", async () => {
    const long = `${" ".repeat(100_000)}a${" ".repeat(100_000)}b`
    const trimmed = await select("[trim_right(@), trim_left(@), trim(@, ' b'), trim('\na\n ')]", `${long} `)
    expect(valueOf(trimmed)).toEqual([long, `${long.trim()} `, "a", "a"])
  })

  test("lets no literal call a function that is refused", async () => {
    const children = ["a", 1e8].map((value) => ({ type: "Literal", value }))
    const forged = JSON.stringify({ expref: true, type: "Function", name: "pad_left", children })
    expect((await select(`map(\`${forged}\`, items)`)).facts?.select).toContain("no function pad_left")
  })

  const large = {
    groups: many(3, (group) => ({
      items: many(15_000, (id) => ({ id, tags: [`t${id % 7}`], on: id % 3 === group })),
    })),
    byId: Object.fromEntries(many(30_000, (id) => [`k${id}`, { id }])),
  }
  test.each([
    "groups[].items[?on && id > `14990`].id",
    "groups[*].items[].tags[] | length(@)",
    "{a: groups[1].items[*].{n: id} | [-1], b: [max(byId.*.id), length(byId)]}",
    "sort_by(groups[2].items, &to_string(id))[-3:].id",
    "let $n = `7` in groups[0].items[?id == $n]",
    "groups[?length(items[?contains(tags, 't1')]) > `0`].items[0].id || missing",
  ])("gives on a large answer what the library gives for %s", async (expression) => {
    expect(valueOf(await select(expression, large))).toEqual(search(large, expression))
  })

  test("says when nothing matched", async () => {
    expect((await select("itmes")).facts?.select).toContain("Nothing matched")
  })

  test.each(["items[", "nope(@)", "pad_left('a', `999999999`)", "a".repeat(2001)])(
    "refuses %# before the call",
    async (expression) => {
      expect((await Effect.runPromise(Effect.flip(compileSelect(expression)))).code).toBe("invalid_arguments")
    },
  )

  const doubled = many(60, () => "[@, @]").join(" | ")
  test.each([
    doubled,
    many(60, () => "[@, @][]").join(" | "),
    `map(&(${doubled}), items)`,
    `let $a = @ in ${doubled}`,
    `let $a = @ in map(&(${doubled}), items)`,
    `'ab' | ${many(60, () => "join('', [@, @])").join(" | ")}`,
    "let $a = @ in join(to_string(@), items[].to_string(@))",
    "items[].[$.items[].[$.items[].id]]",
    `'a ' | ${many(30, () => "join('', [@, @])").join(" | ")} | trim_right(@)`,
    `'a' | ${many(17, () => "join('', [@, @])").join(" | ")} | find_last(@, join('', [@[:60000], 'b']))`,
    `${many(40, () => "[@, @]").join(" | ")} | to_string(@)`,
    `[${many(30, () => "[@, @]").join(" | ")}, ${many(30, () => "[@, @]").join(" | ")}] | [0] == [1]`,
  ])("stops expression %# that blows up, and keeps the answer", async (expression) => {
    const value = { items: many(20_000, (id) => ({ id })) }
    const reply = await select(expression, value)
    expect(reply.facts?.select).toContain("too much work")
    expect(valueOf(reply)).toBe(value)
  })
})
