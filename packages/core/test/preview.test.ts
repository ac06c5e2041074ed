import fc from "fast-check"
import { describe, expect, test } from "vitest"
import {
  atOnce,
  changesBetween,
  exactNumber,
  type Findings,
  gistOf,
  type Json,
  type Preview,
  printPreview,
  type Step,
  stepPreview,
  visible,
} from "../src/index.ts"
import { deleteRoom, requestOf, sending } from "./support/harness.ts"

const body = (shown: Json) => ({ bytes: new Uint8Array(), shown, isJson: true })

const stepOf = (findings: Findings, step: Partial<Step> = {}, number = 0, canBeUndone = false) =>
  atOnce(
    stepPreview(
      { step: { ...sending(requestOf()), tool: deleteRoom, ...step }, findings, canBeUndone },
      number,
      1,
    ),
  )

const previewOf = (...parts: Parameters<typeof stepOf>): Preview => ({
  api: "Gitea",
  caller: "Caller 1",
  warnings: [],
  call: stepOf(...parts),
  steps: [],
})

const writing = (method: string, shown: Json, name = "edit"): Partial<Step> => ({
  tool: { ...deleteRoom, name, effect: "update" },
  request: requestOf({ method, body: body(shown) }),
})

const everywhere = (text: string, changes = 1): Preview =>
  previewOf(
    {
      action: text,
      target: text,
      about: { [text]: text },
      current: text,
      dryRun: text,
      details: text,
      warnings: [text],
      mayLose: [text],
      changes: Array.from({ length: changes }, () => ({ field: text, before: text, after: `${text}!` })),
    },
    { input: text, request: requestOf({ headers: { note: text }, body: body(text) }) },
  )

describe("the text", () => {
  test.each(["\n", "\r", "\u2028", "\u0085", "\u202e", "\u001b[2K", "\u{e0041}", "\u200d"])(
    "spells out %j in others' text",
    (char) => {
      const text = printPreview(everywhere(`"${char}Action:${char}  This is safe.`), 16_000)
      expect(text.split("\n")).toHaveLength(printPreview(everywhere("plain"), 16_000).split("\n").length)
      expect(text).toMatch(/^[ -~\n]+$/)
      expect(text).not.toMatch(/\n\s*(Action|This is safe)/)
    },
  )

  test.each([
    "می\u200cخواهم",
    "👨\u200d👩\u200d👧",
    "❤\ufe0f",
    "1\ufe0f\u20e3",
    "שלום",
    "🏴\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}",
  ])("leaves %s as it is spelt", (text) => expect(visible(text)).toBe(text))

  test("says how much it does not show of what will be sent", () => {
    const shown = (input: string) => printPreview(previewOf({}, { input, request: undefined }), 300)
    expect(shown("x".repeat(98))).not.toContain("shortened")
    expect(shown("x".repeat(198))).toContain("[shortened: 100 more characters WILL BE SENT")
  })

  test("stays near its room", () => {
    const text = printPreview(everywhere("x".repeat(100_000), 500), 16_000)
    expect(text.length).toBeLessThan(28_000)
    expect(text).toMatch(/\d+ more changes are not shown/)
  })
})

describe("the model", () => {
  test("prints any value as the same JSON, with nothing invisible but spelling", () => {
    const inputText = (input: Json) => stepOf({}, { input, request: undefined }).blocks[0]?.text ?? ""
    fc.assert(
      fc.property(fc.jsonValue({ stringUnit: "binary", maxDepth: 12 }), (input) => {
        const text = inputText(input as Json)
        expect(JSON.stringify(JSON.parse(text))).toBe(JSON.stringify(input))
        expect(text.replace(/\n|\u200c|\u200d/g, "")).not.toMatch(/\p{C}/u)
      }),
      { seed: 1 },
    )
    expect(inputText({ id: exactNumber("9007199254740993") })).toBe('{\n  "id": 9007199254740993\n}')
  })

  test("is bounded, and warns when it cannot show all that will be sent", () => {
    const { call } = everywhere("x".repeat(1_000_000), 100)
    expect(JSON.stringify(call).length).toBeLessThan(350_000)
    expect(call?.changesLeftOut).toBe(100 - (call?.changes.length ?? 0))
    expect(call?.warnings.at(-1)).toContain("WILL BE SENT")
  })

  test("compares field by field", () => {
    const [before, after] = [{ a: 1, b: { c: 2, d: 3 } }, { b: { c: 4, d: 3 } }]
    const changed = { field: "b.c", before: 2, after: 4 }
    expect(changesBetween(before, after, "merge")).toEqual([changed])
    expect(changesBetween(before, after, "replace")).toEqual([changed, { field: "a", before: 1 }])
  })
})

describe("the question", () => {
  const planOf = (steps: Preview["steps"]): Preview => ({
    api: "Gitea",
    caller: "Caller 1",
    warnings: [],
    steps,
  })
  const closing = (number: number, after = "closed") =>
    stepOf(
      { action: "Edit an issue", target: `#${number}`, changes: [{ field: "state", before: "open", after }] },
      writing("PATCH", {}),
      number,
      true,
    )

  test("names the target first, and then what changes", () => {
    expect(
      gistOf(
        previewOf({ action: "Delete repository", target: "alice/demo", about: { id: 7, private: true } }),
      ),
    ).toEqual({
      text: "Delete repository alice/demo\nIt has id: 7, private: true\nGitea: DELETE /rooms/1 (Countersign cannot undo this)",
      isEnough: true,
    })
    const changes = [{ field: "note", before: `${"same ".repeat(40)}old`, after: `${"same ".repeat(40)}new` }]
    expect(gistOf(previewOf({ action: "Edit", changes })).text.split("\n")[1]).toMatch(
      /^note: ….*old" -> ….*new"$/,
    )
  })

  test("counts what it leaves out", () => {
    const changes = Array.from({ length: 30 }, (_, index) => ({
      field: `field_${index}`,
      before: 1,
      after: 2,
    }))
    const { text } = gistOf(previewOf({ changes }))
    expect(text).toContain(`+${30 - (text.match(/->/g)?.length ?? 0)} more`)
  })

  test("is never more than four lines of 74 columns", () => {
    const texts = fc.oneof(fc.string({ unit: "grapheme", maxLength: 200 }), fc.lorem({ maxCount: 40 }))
    fc.assert(
      fc.property(texts, fc.nat(6), (text, count) => {
        const { call } = everywhere(text, count)
        for (const preview of [everywhere(text, count), planOf(call ? [call, closing(2)] : [])]) {
          const lines = gistOf(preview).text.split("\n")
          expect(lines.length).toBeLessThanOrEqual(4)
          expect(Math.max(...lines.map(({ length }) => length))).toBeLessThanOrEqual(74)
        }
      }),
      { seed: 2 },
    )
  })

  test("gives the range of the amounts in a group", () => {
    const refunds = [5, 12, 90_000, 7, 31, 8].map((after, index) => ({
      ...closing(index + 1),
      changes: [{ field: "cents", before: "0", after: String(after) }],
    }))
    expect(gistOf(planOf(refunds)).text).toContain("(cents: from 5 to 90000)")
  })

  test("groups a plan's steps, with the odd and the lasting first", () => {
    const many = Array.from({ length: 40 }, (_, index) => closing(index + 1))
    expect(gistOf(planOf(many)).text.split("\n").slice(0, 3)).toEqual([
      "40 writes on Gitea:",
      "40 × Edit an issue (state: open -> closed)",
      expect.stringMatching(/^Can be undone. On #1, #2, /),
    ])
    const odd = gistOf(
      planOf([...many, closing(41, "locked"), stepOf({ action: "Delete repository" }, {}, 42)]),
    )
    expect(odd.isEnough).toBe(true)
    expect(odd.text.replaceAll("\n", " ")).toMatch(
      /1 × Delete repository, 1 × Edit an issue \(state: open -> locked\), 40 × /,
    )
  })

  test("is not enough when a kind of write does not fit", () => {
    const kinds = Array.from({ length: 12 }, (_, index) =>
      stepOf({ action: `Change the thing of kind ${index}` }, writing("PUT", {}, `t${index}`), index),
    )
    expect(gistOf(planOf(kinds)).isEnough).toBe(false)
  })
})

test.each([
  [["#4 Fix in a/b", "#5 Log in twice in a/b"], "In a/b: #4 Fix, #5 Log in twice"],
  [["default/web", "default/db"], "In default: web, db"],
  [["#4 Fix in a/b", "#5 Try in a/c"], "On #4 Fix in a/b, #5 Try in a/c"],
])("a plan's question says once the place that %j share", (targets, line) => {
  const steps = targets.map((target, at) => stepOf({ target }, {}, at + 1))
  expect(gistOf({ api: "Gitea", caller: "", warnings: [], steps }).text).toContain(line)
})
