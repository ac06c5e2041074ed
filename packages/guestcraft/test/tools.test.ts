import { readFileSync } from "node:fs"
import { expect, it } from "vitest"
import { parse } from "yaml"
import { FIELDS, OPERATIONS, PARAMETERS, VALUES } from "../src/assumptions.ts"
import { formatMoney } from "../src/index.ts"
import { type Answer, assistantAt, documentWith, fakeInstance, page } from "./instance.ts"

const unit = { id: "unit_1", property_id: "prop_1", name: "1", occupied: false, housekeeping_status: "clean" }
const property = { id: "prop_1", name: "Example Hotel", time_zone: "Pacific/Auckland" }
const now = () => new Date("2030-06-10T13:00:00Z")
const room = (n: number, departure_date = "2030-06-11") => ({
  id: `rr_${n}`,
  confirmation_code: `GC-${n}`,
  guest_name: `Guest ${n}`,
  arrival_date: "2030-06-08",
  departure_date,
  unit_id: "unit_1",
  unit_name: "1",
  folio_id: `fol_${n}`,
})
const forbidden = () => Response.json({ status: 403, code: "auth.forbidden" }, { status: 403 })

const unitPages =
  (count: number): Answer =>
  ({ url }) => {
    const next = Number(new URL(url).searchParams.get("cursor")) + 1
    return { data: [unit], next_cursor: next < count ? String(next) : null }
  }

it.each([
  [3, { complete: true, counts: { total: 3 } }],
  [51, { complete: false, counts: { total: 50 }, stopped_because: [expect.stringContaining("50 pages")] }],
])("follows %i pages to the end, or says that it stopped", async (count, answer) => {
  const { call } = await assistantAt(fakeInstance({ "/units": unitPages(count) }))
  expect((await call("room_status")).structured).toMatchObject(answer)
})

it("reads balances at the same time, and reports a refused one as a part", async () => {
  const waiting: Array<() => void> = []
  const together = () => new Promise<void>((go) => waiting.push(go) === 2 && waiting.forEach((one) => one()))
  const instance = fakeInstance({
    "/properties": () => page(property),
    "/reservation-rooms": () => page(room(1, "2030-06-10"), room(2), room(3, "2030-06-12")),
    "/folios/fol_1": () => together().then(() => ({ currency: "NZD", balance_minor: 150 })),
    "/folios/fol_2": () => together().then(forbidden),
  })
  const { structured } = await (await assistantAt(instance, { now })).call("check_out_readiness")
  const departures = [
    { id: "rr_1", overdue: true, ready: false, balance: "1.50 NZD" },
    { id: "rr_2", overdue: false, ready: null, folio_refused: { status: 403 } },
  ]
  expect(structured).toMatchObject({ properties: [{ today: "2030-06-11", departures }] })
})

it("does not call an arrival ready when its unit could not be read", async () => {
  const instance = fakeInstance({
    "/properties": () => page(property),
    "/reservation-rooms": () => page(room(1)),
    "/units/unit_1": forbidden,
  })
  const { structured } = await (await assistantAt(instance)).call("check_in_readiness")
  expect(structured).toMatchObject({
    properties: [{ arrivals: [{ ready: null, unit_refused: { status: 403 } }] }],
  })
})

it("fails when an operation that it always calls is refused", async () => {
  const { call } = await assistantAt(fakeInstance({ "/properties": forbidden }))
  expect(await call("check_in_readiness")).toMatchObject({
    isError: true,
    structured: { code: "auth.forbidden" },
  })
})

it.each([
  ["find_reservation", {}, "Give a query"],
  ["find_reservation", { arrival_date: "2030-02-30" }, "YYYY-MM-DD"],
  [
    "availability_and_quotes",
    { arrival_date: "2030-06-11", departure_date: "2030-06-11", adults: 1 },
    "after the arrival",
  ],
  ["change_booking", { reservation_room_id: "rr_1" }, "Give what is to change"],
  ["change_booking", { reservation_room_id: "rr_1", adults: 1, childs: 1 }, "childs"],
])("%s refuses %j and sends nothing", async (name, args, message) => {
  const instance = fakeInstance()
  expect(await (await assistantAt(instance)).call(name, args)).toMatchObject({
    isError: true,
    text: expect.stringContaining(message),
  })
  expect(instance.requests).toHaveLength(1)
})

it("names a field that it wrongly assumed", async () => {
  const { call } = await assistantAt(fakeInstance({ "/units": () => page({ ...unit, occupied: undefined }) }))
  expect(await call("room_status")).toMatchObject({
    isError: true,
    text: expect.stringContaining("unit.occupied"),
  })
})

const manual = readFileSync(new URL("../../../docs/guestcraft.md", import.meta.url), "utf8")

it("follows the manual's overrides", async () => {
  const assumptions = parse(/```yaml\n(.*?)```/s.exec(manual)?.[1] ?? "")
  const document = documentWith((text) =>
    text.replace("units.list", "rooms.list").replaceAll("property_id", "hotel_id"),
  )
  const theirs = {
    id: "unit_1",
    hotel_id: "prop_1",
    name: "1",
    occupied: true,
    housekeeping: { state: "needs_cleaning" },
  }
  const instance = fakeInstance({ "/units": () => page(theirs) }, document)
  const { structured } = await (
    await assistantAt(instance, { assumptions })
  ).call("room_status", { property_id: "prop_1" })
  expect(structured).toMatchObject({ counts: { dirty: 1, occupied: 1 }, units: [{ property_id: "prop_1" }] })
  expect(instance.requests.at(-1)?.url).toMatch(/\/units\?hotel_id=prop_1$/)
})

it("has every assumption in the manual", () => {
  const names = [...OPERATIONS, ...PARAMETERS, ...VALUES, ...FIELDS.flatMap((field) => field.split("."))]
  expect(names.filter((name) => !manual.includes(`\`${name}\``))).toEqual([])
})

it("writes money with its currency's own decimals", () => {
  expect(["EUR", "JPY", "KWD"].map((currency) => formatMoney(-12345, currency))).toEqual([
    "-123.45 EUR",
    "-12345 JPY",
    "-12.345 KWD",
  ])
})
