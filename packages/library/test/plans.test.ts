import { sharedConfirmations, testClock } from "@countersign/testing"
import { describe, expect, it } from "vitest"
import * as z from "zod"
import { defineTool } from "../src/index.ts"
import { documentOf, INTEGER, parameter } from "../../openapi/test/support.ts"
import { everyone, serveOne } from "./support.ts"
import { CLOSE_ALL, idOf, trackerOf } from "./tracker.ts"

const counts = (succeeded: number, failed = 0, unknown = 0, not_sent = 0) => ({
  succeeded,
  failed,
  unknown,
  not_sent,
})
const edit = (number: number, body: object = { state: "closed" }) => ({
  name: "edit",
  arguments: { path: { number }, body: { ...body } },
})
const OPEN_AND_USE = `
  const made = await api.open({ body: { title: "Parent", secret: "s" } })
  await api.edit({ path: { number: 1 }, body: { milestone: made.number } })
  await api.comment({ path: { number: made.number }, body: { text: made.title } })
  return made.number`

describe("a plan", () => {
  it("says why the API's dry run refused a later step", async () => {
    const parameters = [parameter("path", "id", INTEGER), parameter("query", "dry", { type: "boolean" })]
    const { call } = await serveOne(
      {
        openapi: documentOf({ "PUT /rooms/{id}": { operationId: "move", parameters } }),
        rules: [{ match: "move", dryRun: { parameter: "dry" } }],
        confirmations: { level: "token" },
      },
      ({ path }) =>
        path.includes("/2") ? Response.json({ detail: "It is out of order." }, { status: 409 }) : {},
    )
    const steps = [1, 2].map((id) => ({ name: "move", arguments: { path: { id } } }))
    expect((await call("apply_plan", { steps })).structured.preview).toContain(
      'refused it: "It is out of order."',
    )
  })

  it("asks once, sends each write once and in order, and tells what it made", async () => {
    const tracker = trackerOf(40)
    const { plan, apply, questions, call } = await tracker.serve()
    const id = await plan(CLOSE_ALL)
    expect(tracker.writes()).toEqual([])
    const told = await apply(id)
    expect(told).toMatchObject({ outcome: { id, state: "succeeded" }, counts: counts(80) })
    expect(told.made).toContainEqual({ step: 79, id: 940 })
    expect(questions).toHaveLength(1)
    expect(questions[0]).toMatch(
      /^80 writes on Tracker:\s40 × Add a comment.*\s40 × Edit an issue \(state: open -> closed\)/,
    )
    expect(tracker.writes().slice(0, 3)).toEqual([
      'POST /issues/1/comments {"text":"Stale"}',
      'PATCH /issues/1 {"state":"closed"}',
      'POST /issues/2/comments {"text":"Stale"}',
    ])

    expect(await apply(id)).toMatchObject({ counts: counts(80), repeat: expect.any(String) })
    expect([tracker.writes().length, questions.length]).toEqual([80, 1])
    const { outcomes } = (await call("confirmation_status")).structured
    expect(outcomes).toMatchObject([{ id, steps: 80, action: "40 × Add a comment, 40 × Edit an issue" }])
    const opened = (await call("confirmation_status", { id, limit: 1 })).structured
    expect(opened).toMatchObject({ counts: counts(80), steps: [{ step: 80, path: "/issues/40" }] })
  })

  it("is audited with the rule that denied one of its steps", async () => {
    const { call, audit } = await trackerOf().serve({ rules: [{ match: "edit", deny: true }] })
    await call("apply_plan", { steps: [edit(1)] })
    expect(audit).toMatchObject([{ tool: "apply_plan", reason: "denied", rule: "rule 1" }])
  })

  it("lists the steps that cannot be undone under their reason, which it gives once", async () => {
    const { plan, apply, call } = await trackerOf().serve()
    const id = await plan(`${CLOSE_ALL}\nawait api.remove({ path: { number: 3 } })`)
    await apply(id)
    expect((await call("plan_undo", { id })).structured.irreversible).toMatchObject([
      { step: 7, reason: expect.stringContaining("A delete"), held: { title: "Issue 3" } },
      { step: 6, reason: "It no longer exists." },
      {
        reason: expect.stringContaining("No operation is known"),
        writes: [5, 3, 1].map((step) => ({
          step,
          action: expect.stringContaining(`Issue ${(step + 1) / 2}`),
        })),
      },
    ])
  })

  it("is confirmed although it only creates, and a no ends it", async () => {
    const tracker = trackerOf()
    const { plan, apply, questions } = await tracker.serve({}, { answer: "decline" })
    const id = await plan("await api.open({ body: {} })")
    await apply(id)
    expect(await apply(id)).toMatchObject({ outcome: { state: "declined" }, counts: counts(0, 0, 0, 1) })
    expect([tracker.writes(), questions.length]).toEqual([[], 1])
  })

  it("runs once when replicas race, belongs to its caller and its API, and expires", async () => {
    const [tracker, confirmations, { now, advance }] = [trackerOf(), sharedConfirmations(), testClock()]
    const [one, two] = [await tracker.serve({ confirmations }), await tracker.serve({ confirmations })]
    const id = await one.plan(CLOSE_ALL)
    const stranger = await tracker.serve({ confirmations }, { token: "other", answer: "accept" })
    const elsewhere = await tracker.serve({ confirmations, baseUrl: "https://api.test/staging" })
    expect([(await stranger.apply(id)).code, (await elsewhere.apply(id)).code]).toEqual([
      "not_found",
      "not_found",
    ])
    for (const told of await Promise.all([one, two, one, two].map(({ apply }) => apply(id))))
      expect(told.counts).toEqual(counts(6))
    expect(tracker.writes()).toHaveLength(6)

    const timed = await tracker.serve({ now })
    const late = await timed.plan(CLOSE_ALL)
    advance(3 * 3_600_000)
    expect((await timed.apply(late)).code).toBe("not_found")
  })

  it("tells its outcome, and no change, to a call that was still looking at it while another ran it", async () => {
    const [tracker, confirmations] = [trackerOf(), sharedConfirmations()]
    const [slow, quick] = [await tracker.serve({ confirmations }), await tracker.serve({ confirmations })]
    const id = await slow.plan(CLOSE_ALL)
    tracker.meddle = async () => {
      tracker.meddle = () => {}
      await quick.apply(id)
    }
    expect(await slow.apply(id)).toMatchObject({
      counts: counts(6),
      repeat: expect.stringContaining("this call sent nothing"),
    })
    expect([tracker.writes().length, slow.questions]).toEqual([6, []])
  })

  it("is judged again when it is applied, and the stricter verdict holds", async () => {
    const [tracker, confirmations] = [trackerOf(), sharedConfirmations()]
    const [noPerson, pending] = [{ token: "key" }, { structured: { approval: "pending" } }]
    const lax = await tracker.serve({ confirmations }, noPerson)
    const asking = await tracker.serve(
      { confirmations, rules: [{ match: "edit", confirm: "ask" }] },
      noPerson,
    )
    const denying = await tracker.serve({ confirmations, rules: [{ match: "edit", deny: true }] })
    expect(await denying.apply(await lax.plan(CLOSE_ALL))).toMatchObject({
      code: "denied",
      error: expect.stringMatching(/^Step 2/),
    })
    expect(await asking.call("apply_plan", { plan: await lax.plan(CLOSE_ALL) })).toMatchObject(pending)
    expect(await lax.call("apply_plan", { plan: await asking.plan(CLOSE_ALL) })).toMatchObject(pending)
    expect(tracker.writes()).toEqual([])
  })

  it("does not promise the undo of a step whose target is still to be made", async () => {
    const { plan, call } = await trackerOf().serve({}, {})
    const code =
      "const made = await api.open({ body: {} }); await api.edit({ path: { number: made.number }, body: {} })"
    expect((await call("apply_plan", { plan: await plan(code) })).text).toContain(
      "1 of 2 may not be undoable",
    )
  })

  it("warns of a field that looks misspelt", async () => {
    const { call } = await trackerOf().serve(
      {
        transform: (root) =>
          JSON.parse(
            JSON.stringify(root).replaceAll('"additionalProperties":false', '"additionalProperties":true'),
          ),
      },
      {},
    )
    expect((await call("edit", edit(1, { stat: "closed" }).arguments)).text).toContain(
      'no field "stat": Did you mean state?',
    )
  })

  it("takes a list of steps, and refuses one that is no write of the API's", async () => {
    const tracker = trackerOf()
    const { confirm } = await tracker.serve({}, {})
    for (const name of ["get", "apply_plan", "run_script"])
      expect((await confirm("apply_plan", { steps: [edit(1), { name }] })).text).toMatch(
        /^Step 2: .*must be one of the API's writes/s,
      )
    const twice = "A B A B C D E F A".split(" ").map((title) => edit(1, { title }))
    expect((await confirm("apply_plan", { steps: twice })).structured.counts).toEqual(counts(9))
    expect(tracker.issues.get(1)?.title).toBe("A")
  })

  it("carries composed tools and an application's own, each as one step", async () => {
    const tracker = trackerOf()
    const noted: Array<number> = []
    const input = z.object({ number: z.number() })
    const closing = (number: number) => edit(number).arguments
    const tools = [
      defineTool({
        name: "note",
        description: "Note it",
        effect: "update",
        input,
        handler: ({ number }) => noted.push(number),
      }),
      defineTool({
        name: "close",
        description: "Close it",
        effect: "update",
        input,
        calls: ["edit"],
        writes: ({ number }) => [{ operation: "edit", args: closing(number) }],
        handler: async ({ number }, { api }) => (await api.call("edit", closing(number))).body,
      }),
    ]
    const { plan, apply, script } = await tracker.serve({ tools, authenticate: everyone })
    const code =
      "await api.close({ number: 1 }); const made = await api.close({ number: 2 }); await api.note({ number: made.number })"
    expect((await apply(await plan(code))).counts).toEqual(counts(3))
    expect([noted, tracker.writes().length]).toEqual([[2], 2])
    expect((await script(code.replace("note", "close"))).error).toContain("works its requests out")
  })
})

describe("a later step's use of an earlier answer", () => {
  it("is shown, and sent with the real value", async () => {
    const tracker = trackerOf()
    const { script, call, apply } = await tracker.serve({}, {})
    const { plan, result } = await script(OPEN_AND_USE)
    expect(result).toBe("{step 1: number}")
    const { text } = await call("apply_plan", { plan: idOf(plan) })
    expect(text).toContain("Depends on step 1: body.milestone will be the number in its answer.")
    expect(text).toContain("/issues/{step 1: number}/comments")
    expect(await apply(idOf(plan))).toMatchObject({ counts: counts(3), values: { "{step 1: number}": 4 } })
    expect(tracker.writes().slice(1)).toEqual([
      'PATCH /issues/1 {"milestone":4}',
      'POST /issues/4/comments {"text":"Parent"}',
    ])
  })

  it.each([
    ["missing", "made.nothing", [], "unusable_value"],
    ["masked", "made.secret", [{ match: "open", redact: ["$.secret"] }], "unusable_value"],
    ["invalid", "made.title", [], "invalid_arguments"],
  ])("stops the plan when it is %s", async (_, value, rules, code) => {
    const tracker = trackerOf()
    const { plan, apply } = await tracker.serve({ rules })
    const told = await apply(
      await plan(OPEN_AND_USE.replace("milestone: made.number", `milestone: ${value}`)),
    )
    expect(told).toMatchObject({ code, counts: counts(1, 0, 0, 2) })
    expect(tracker.writes()).toHaveLength(1)
  })

  it("meets every condition that needs it", async () => {
    const { script } = await trackerOf().serve({
      rules: [{ match: "edit", when: "args.body.milestone == 7.0", deny: true }],
    })
    expect((await script(OPEN_AND_USE)).error).toContain("denies edit")
  })

  it("is never taken from a text that looks like it", async () => {
    const tracker = trackerOf()
    const { plan, apply } = await tracker.serve()
    await apply(await plan(OPEN_AND_USE.replace("made.title", '"{step 1: number}"')))
    expect(tracker.writes().at(-1)).toBe('POST /issues/4/comments {"text":"{step 1: number}"}')
  })
})

describe("a plan stops", () => {
  it.each(["before it is shown", "while the person reads"])(
    "with nothing sent if a target changes %s",
    async (when) => {
      const tracker = trackerOf()
      const change = () => tracker.issues.set(3, { number: 3, title: "Another", state: "open" })
      const { plan, apply } = await tracker.serve({}, { answer: () => (change(), "accept") })
      const id = await plan(CLOSE_ALL)
      if (when === "before it is shown") change()
      expect(await apply(id)).toMatchObject({
        code: "changed",
        error: expect.stringContaining('title is now "Another"'),
      })
      expect(tracker.writes()).toEqual([])
    },
  )

  it("at a target that changes while it runs", async () => {
    const tracker = trackerOf()
    const { confirm } = await tracker.serve()
    tracker.meddle = ({ method }) => {
      if (method === "PATCH") tracker.issues.delete(2)
    }
    const { structured } = await confirm("apply_plan", { steps: [edit(1), edit(2), edit(3)] })
    expect(structured).toMatchObject({ code: "changed", counts: counts(1, 0, 0, 2), plan: { steps: 2 } })
  })

  it("at a failure, with the API's reason, and offers the rest once, with the values so far", async () => {
    const tracker = trackerOf()
    const { plan, apply } = await tracker.serve()
    const id = await plan(OPEN_AND_USE)
    tracker.meddle = ({ method }) =>
      method === "PATCH" ? Response.json({ message: "Locked" }, { status: 423 }) : undefined
    const told = await apply(id)
    expect(told).toMatchObject({
      error: expect.stringMatching(/step 2.*423.*Locked/),
      outcome: { state: "failed" },
      counts: counts(1, 1, 0, 1),
      plan: { steps: 1 },
    })
    expect((await apply(id)).plan).toEqual(told.plan)
    expect((await apply(idOf(told.plan))).counts).toEqual(counts(1))
    expect((await apply(id)).plan).toBeUndefined()
    expect(tracker.writes().slice(2)).toEqual(['POST /issues/4/comments {"text":"Parent"}'])
  })

  it("at an unknown outcome, which blocks that write in any other plan or call, and gets no undo", async () => {
    const tracker = trackerOf()
    const { plan, apply, call } = await tracker.serve({}, {})
    tracker.meddle = ({ method }) => (method === "POST" ? new Response(null, { status: 502 }) : undefined)
    const id = await plan(OPEN_AND_USE)
    const told = await apply(id)
    expect(told).toMatchObject({
      outcome: { state: "unknown" },
      counts: counts(0, 0, 1, 2),
      next: expect.stringContaining("2 steps need"),
    })
    const again = await call("apply_plan", { plan: await plan(OPEN_AND_USE) })
    expect(again).toMatchObject({
      structured: { approval: "pending" },
      text: expect.stringContaining("MAY ALREADY HAVE RUN"),
    })
    expect((await call("open", { body: { secret: "s", title: "Parent" } })).structured.approval).toBe(
      "pending",
    )
    expect(tracker.writes()).toHaveLength(1)
    expect((await call("plan_undo", { id })).structured).toMatchObject({
      irreversible: [{ step: 1, reason: expect.stringContaining("not known") }],
    })
  })

  /** A tracker that holds its second write back. */
  function heldTracker() {
    const tracker = trackerOf()
    let release = () => {}
    const held = new Promise<void>((resolve) => (release = resolve))
    tracker.meddle = ({ method }) => (method === "PATCH" ? held : undefined)
    return {
      tracker,
      release,
      isHeld: () => expect.poll(() => tracker.writes().length, { timeout: 20_000 }).toBe(2),
    }
  }

  it("between steps when another replica is asked to", async () => {
    const [{ tracker, release, isHeld }, confirmations] = [heldTracker(), sharedConfirmations()]
    const [one, two] = [await tracker.serve({ confirmations }), await tracker.serve({ confirmations })]
    const id = await one.plan(CLOSE_ALL)
    const applying = one.apply(id)
    await isHeld()
    expect((await two.call("confirmation_status", { id })).structured).toMatchObject({
      outcome: { state: "dispatched" },
      counts: counts(1),
    })
    let progress = () => {}
    const stopping = two.client.callTool(
      { name: "apply_plan", arguments: { plan: id, stop: true } },
      { onprogress: () => progress() },
    )
    await new Promise<void>((resolve) => (progress = resolve))
    release()
    for (const told of [await applying, (await stopping).structuredContent])
      expect(told).toMatchObject({ code: "stopped", counts: counts(2, 0, 0, 4), plan: { steps: 4 } })
    expect(tracker.writes()).toHaveLength(2)
  })

  it("at a shutdown, with the step in flight recorded", async () => {
    const [{ tracker, release, isHeld }, confirmations] = [heldTracker(), sharedConfirmations()]
    const [one, two] = [await tracker.serve({ confirmations }), await tracker.serve({ confirmations })]
    const id = await one.plan(CLOSE_ALL)
    const applying = one.apply(id)
    await isHeld()
    const closing = one.handler.close()
    await new Promise((resolve) => setTimeout(resolve, 20))
    release()
    await Promise.all([closing, applying])
    expect(await two.apply(id)).toMatchObject({ code: "shutting_down", counts: counts(2, 0, 0, 4) })
  })
})

it("outlives the call's deadline, with progress, and a repeat follows it", async () => {
  const tracker = trackerOf(10)
  const confirmations = sharedConfirmations()
  const id = await (await tracker.serve({ confirmations })).plan(CLOSE_ALL)
  const { client, apply } = await tracker.serve({ confirmations, callTimeoutMs: 1000 })
  tracker.meddle = ({ method }) =>
    method === "GET" ? undefined : new Promise((resolve) => setTimeout(resolve, 60))
  const seen: Array<number> = []
  const first = await client.callTool(
    { name: "apply_plan", arguments: { plan: id } },
    { onprogress: ({ progress }) => seen.push(progress) },
  )
  expect(first).toMatchObject({ structuredContent: { outcome: { state: "dispatched" } } })
  expect(seen.slice(0, 1)).toEqual([1])
  await expect.poll(async () => (await apply(id)).counts, { timeout: 20_000 }).toEqual(counts(20))
  expect(tracker.writes()).toHaveLength(20)
})
