import { describe, expect, it } from "vitest"
import { bearer, booking, client, freshDatabase, hotelForFile, idsOf, refusal } from "./hotel.ts"

const hotel = await hotelForFile(await freshDatabase())
const call = client(hotel, bearer(hotel.credentials.apiKey))
const twelve = <A>(send: (index: number) => Promise<A>) =>
  Promise.all(Array.from({ length: 12 }, (_, i) => send(i)))
const statuses = (answers: Array<{ status: number }>) =>
  answers.map(({ status }) => status).sort((a, b) => a - b)
const oneWinner = (won: number, lost: number) => [won, ...Array<number>(11).fill(lost)]

describe("the seeded day", () => {
  it("is each property's own today", async () => {
    const arrivals = await call("GET /reservation-rooms?property_id=prop_harbour&arrival_date=2030-06-10")
    expect(idsOf(arrivals)).toEqual(["rr_1001", "rr_1002", "rr_1003", "rr_1004"])
    expect(idsOf(await call("GET /reservation-rooms?arrival_date=2030-06-11"))).toEqual(["rr_1010"])
    const leaving = await call("GET /reservation-rooms?departure_date=2030-06-10&status=checked_in")
    expect(idsOf(leaving)).toEqual(["rr_1005", "rr_1006"])
    const stay = {
      room_type_id: "rt_cabin",
      arrival_date: "2030-06-10",
      departure_date: "2030-06-12",
      adults: 1,
    }
    expect((await call("POST /quotes", stay)).body.errors).toMatchObject([{ field: "arrival_date" }])
  })

  it.each([
    ["q=guest+08", ["res_1008"]],
    ["q=GUEST08@example", ["res_1008"]],
    ["q=gc-1008", ["res_1008"]],
    ["arrival_date=2030-06-17&departure_date=2030-06-20", ["res_1008"]],
    ["q=%25", []],
  ])("finds reservations by %s", async (query, ids) => {
    expect(idsOf(await call(`GET /reservations?${query}`))).toEqual(ids)
  })

  it("counts free units without the booked and the broken ones", async () => {
    const search =
      "GET /availability?property_id=prop_harbour&arrival_date=2030-06-10&departure_date=2030-06-12"
    expect((await call(search)).body.data).toMatchObject([
      { room_type_id: "rt_double", available_units: 1 },
      { room_type_id: "rt_family", available_units: 2 },
      { room_type_id: "rt_suite", available_units: 1 },
    ])
    expect((await call(`${search}&adults=2&children=2`)).body.data).toMatchObject([{ name: "Family" }])
  })

  it("quotes in minor units, and refuses a stay that the rate does not allow", async () => {
    const stay = {
      room_type_id: "rt_suite",
      arrival_date: "2030-07-01",
      departure_date: "2030-07-03",
      adults: 3,
    }
    expect((await call("POST /quotes", stay)).body).toMatchObject({
      nights: 2,
      currency: "EUR",
      total_minor: 69000,
    })
    const oneNight = await call("POST /quotes", { ...stay, departure_date: "2030-07-02" })
    expect(oneNight).toMatchObject(refusal(409, "rate.minimum_stay"))
    expect(await call("POST /quotes", { ...stay, children: 1 })).toMatchObject(
      refusal(422, "request.invalid"),
    )
  })

  it.each([
    ["rr_1002", "unit.dirty"],
    ["rr_1003", "unit.unassigned"],
    ["rr_1004", "unit.occupied"],
    ["rr_1007", "reservation.wrong_status"],
    ["rr_1009", "reservation.not_due"],
  ])("blocks the check-in of %s with %s", async (id, code) => {
    expect(await call(`POST /reservation-rooms/${id}/check-in`)).toMatchObject(refusal(409, code))
  })

  it("turns a room over from one guest to the next", async () => {
    expect((await call("POST /reservation-rooms/rr_1005/check-out")).body.status).toBe("checked_out")
    expect((await call("GET /units/unit_103")).body).toMatchObject({
      occupied: false,
      housekeeping_status: "dirty",
    })
    await call("PUT /units/unit_103/housekeeping", { status: "clean" })
    expect((await call("POST /reservation-rooms/rr_1004/check-in")).body.status).toBe("checked_in")
    expect((await call("GET /units/unit_103")).body.occupied).toBe(true)
  })

  it("checks a guest out only once the folio is paid", async () => {
    const checkOut = () => call("POST /reservation-rooms/rr_1006/check-out")
    const pay = (amount_minor: number) =>
      call("POST /folios/fol_1006/payments", { amount_minor, method: "cash" })
    expect(await checkOut()).toMatchObject(refusal(409, "folio.balance_due"))
    for (const amount of [18001, 179.5, 0])
      expect(await pay(amount)).toMatchObject(refusal(422, "request.invalid"))
    expect(statuses(await twelve(() => pay(18000)))).toEqual(oneWinner(201, 422))
    expect((await call("GET /folios/fol_1006")).body).toMatchObject({ paid_minor: 54000, balance_minor: 0 })
    expect((await checkOut()).status).toBe(200)
  })

  it("moves a guest in house only to a ready unit", async () => {
    const change = (body: object) => call("PATCH /reservation-rooms/rr_1007", body)
    expect(await change({ unit_id: "unit_106" })).toMatchObject(refusal(409, "unit.out_of_order"))
    expect(await change({ unit_id: "unit_101" })).toMatchObject(refusal(409, "unit.taken"))
    expect(await change({ room_type_id: "rt_family" })).toMatchObject(refusal(409, "unit.unassigned"))
    expect(await change({ arrival_date: "2030-06-11" })).toMatchObject(refusal(422, "request.invalid"))
    expect((await change({ unit_id: "unit_105" })).body.price_difference_minor).toBe(0)
    expect((await call("GET /units/unit_104")).body).toMatchObject({
      occupied: false,
      housekeeping_status: "dirty",
    })
  })
})

describe("changing a booking", () => {
  const room = "/reservation-rooms/rr_1008"

  it("prices a dry run, which stores nothing and leaves its key unused", async () => {
    const change = { departure_date: "2030-06-21" }
    const headers = { "if-match": '"1"', "idempotency-key": "extend" }
    const prices = {
      before: { total_minor: 36000 },
      after: { total_minor: 48000 },
      price_difference_minor: 12000,
    }
    const dryRun = await call(`PATCH ${room}?validate_only=true`, change, headers)
    expect(dryRun.body).toMatchObject({ applied: false, ...prices })
    expect(dryRun.headers.get("etag")).toBe('"1"')
    expect((await call(`GET ${room}`)).body).toMatchObject({ departure_date: "2030-06-20", version: 1 })
    expect((await call(`PATCH ${room}`, change, headers)).body).toMatchObject({ applied: true, ...prices })
    expect((await call("GET /folios/fol_1008")).body.balance_minor).toBe(48000)
  })

  it("refuses in a dry run what it would refuse for real", async () => {
    const change = { room_type_id: "rt_suite", departure_date: "2030-06-25" }
    expect(await call(`PATCH ${room}?validate_only=true`, change)).toMatchObject(
      refusal(409, "availability.sold_out"),
    )
  })

  it("lets one of many writers with the same ETag through", async () => {
    const headers = { "if-match": (await call(`GET ${room}`)).headers.get("etag") ?? "" }
    expect(statuses(await twelve(() => call(`PATCH ${room}`, { adults: 1 }, headers)))).toEqual(
      oneWinner(200, 412),
    )
  })

  it("frees the rooms and drops the charge of a cancelled reservation", async () => {
    const book = () => call("POST /reservations", booking("rt_suite", "2030-06-24", "2030-06-27"))
    expect((await book()).status).toBe(409)
    expect((await call("POST /reservations/res_1009/cancel")).body.rooms).toMatchObject([
      { status: "cancelled" },
    ])
    expect((await call("GET /folios/fol_1009")).body.balance_minor).toBe(0)
    expect((await book()).status).toBe(201)
    expect(await call("POST /reservations/res_1007/cancel")).toMatchObject(
      refusal(409, "reservation.wrong_status"),
    )
  })
})

describe("double booking", () => {
  it("sells the last room to one of many concurrent requests", async () => {
    const book = (from: string, to: string) => call("POST /reservations", booking("rt_suite", from, to))
    expect(statuses(await twelve(() => book("2030-08-01", "2030-08-03")))).toEqual(oneWinner(201, 409))
    expect((await book("2030-08-03", "2030-08-05")).status).toBe(201)
  })

  it("gives a unit to one of many concurrent requests", async () => {
    const body = booking("rt_double", "2030-08-01", "2030-08-03", { unit_id: "unit_101" })
    expect(statuses(await twelve(() => call("POST /reservations", body)))).toEqual(oneWinner(201, 409))
  })

  it("books all rooms of a reservation or none", async () => {
    const one = booking("rt_suite", "2030-09-01", "2030-09-03")
    const two = await call("POST /reservations", { ...one, rooms: [...one.rooms, ...one.rooms] })
    expect(two).toMatchObject(refusal(409, "availability.sold_out"))
    expect(idsOf(await call("GET /reservations?arrival_date=2030-09-01"))).toEqual([])
  })
})

describe("Idempotency-Key", () => {
  it("runs concurrent repeats once and answers them alike", async () => {
    const body = booking("rt_double", "2030-10-01", "2030-10-02")
    const answers = await twelve(() => call("POST /reservations", body, { "idempotency-key": "a" }))
    expect(new Set(answers.map((a) => JSON.stringify([a.status, a.headers.get("etag"), a.body]))).size).toBe(
      1,
    )
    expect(idsOf(await call("GET /reservations?arrival_date=2030-10-01"))).toEqual([answers[0]?.body.id])
  })

  it("belongs to one request of one caller", async () => {
    const key = { "idempotency-key": "b" }
    const guest = { name: "Guest 20", email: "guest20@example.com" }
    const first = await call("POST /guests", guest, key)
    const other = await call("POST /guests", { ...guest, name: "Guest 21" }, key)
    expect(other).toMatchObject(refusal(422, "idempotency.key_reused"))
    const stranger = await call("POST /guests", guest, { ...key, ...bearer(hotel.credentials.harbourApiKey) })
    expect(stranger.status).toBe(201)
    expect(stranger.body.id).not.toBe(first.body.id)
    const remove = () => call(`DELETE /guests/${first.body.id}`, undefined, { "idempotency-key": "c" })
    expect(statuses([await remove(), await remove()])).toEqual([204, 204])
    expect(await call(`GET /guests/${first.body.id}`)).toMatchObject(refusal(404, "not_found"))
  })
})

it("keeps a guest who has a reservation", async () => {
  expect(await call("DELETE /guests/gst_1001")).toMatchObject(refusal(409, "guest.has_reservations"))
})

it("exports CSV in which a name stays text", async () => {
  await call("PATCH /guests/gst_1010", { name: '=1+1,"x"' })
  const report = await call("GET /reports/arrivals?property_id=prop_lagoon&from=2030-06-11&to=2030-06-11")
  expect(report.headers.get("content-type")).toContain("text/csv")
  expect(report.body.split("\r\n")).toEqual([
    "confirmation_code,guest_name,arrival_date,departure_date,unit_name,status,total_minor,currency",
    `GC-1010,"'=1+1,""x""",2030-06-11,2030-06-15,11,confirmed,84000,NZD`,
    "",
  ])
})
