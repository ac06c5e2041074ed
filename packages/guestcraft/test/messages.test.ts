import { expect, it } from "vitest"
import { assistantAt, fakeInstance } from "./instance.ts"

const problem = { code: "auth.invalid", detail: "The key was revoked.", errors: [], request_id: "req_1" }
const refusing = () => Response.json({ status: 401, ...problem }, { status: 401 })

/** What `serve` has and the profile's command lacks. */
const OTHER_SETTINGS = /--auth|auth setting|--base-url|--header|A rule/

it.each([
  ["a read", "units_list", {}],
  ["a create", "guests_create", { body: { name: "A", email: "a@example.com" } }],
  ["a confirmed write", "housekeeping_set_status", { path: { id: "unit_1" }, body: { status: "clean" } }],
  ["a front-desk tool", "room_status", {}],
])("puts the API's problem at the top of the result of %s", async (_, tool, args) => {
  const routes = ["/units", "/guests", "/units/unit_1/housekeeping"].map((path) => [path, refusing])
  const { confirm } = await assistantAt(fakeInstance(Object.fromEntries(routes)))
  const { isError, structured, text } = await confirm(tool, args)
  expect([isError, structured]).toMatchObject([true, { status: 401, ...problem }])
  expect(text).not.toMatch(OTHER_SETTINGS)
})

it("keeps its own code for an error that is no problem", async () => {
  const gateway = () => new Response("Bad gateway", { status: 500 })
  const { call } = await assistantAt(fakeInstance({ "/units": gateway }))
  expect((await call("room_status")).structured).toMatchObject({ code: "api_error", body: "Bad gateway" })
})

it("does not offer a front-desk tool an argument that it lacks", async () => {
  const { call } = await assistantAt(fakeInstance())
  const { text } = await call("room_status", { property_id: "no id" })
  expect(text).toMatch(/property_id must match pattern \S+$/)
})

it("does not advise a rule for what cannot be undone", async () => {
  const made = () => Response.json({ id: "gst_1" }, { status: 201 })
  const { confirm, call } = await assistantAt(fakeInstance({ "/guests": made }), {
    exclude: ["guests_delete"],
  })
  const steps = [{ name: "guests_create", arguments: { body: { name: "A", email: "a@example.com" } } }]
  const { outcome } = (await confirm("apply_plan", { steps })).structured
  const { text } = await call("plan_undo", { id: (outcome as { id: string }).id })
  expect(text).toContain("No operation is known to delete what it made.")
  expect(text).not.toMatch(OTHER_SETTINGS)
})
