import { describe, expect, it } from "vitest"
import { buildIndex, type SearchEntry } from "../src/index.ts"
import { leaning } from "../src/intent.ts"
import { words } from "../src/terms.ts"
import { withVariety } from "../src/variety.ts"

function entry(name: string, route: string, summary: string, more: Partial<SearchEntry> = {}): SearchEntry {
  const [method = "", path = ""] = route.split(" ")
  const blank = { description: "", tags: [], deprecated: false, inputs: "", outputs: "" }
  return {
    ...blank,
    name,
    summary,
    writes: method !== "" && method !== "GET",
    ...(route && { method, path }),
    ...more,
  }
}

const hotel = [
  entry("list_bookings", "GET /bookings", "List bookings"),
  entry("create_booking", "POST /bookings", "Create a booking", {
    inputs: "wheelchair Whether one is needed",
  }),
  entry("delete_booking", "DELETE /bookings/{id}", "Delete a booking"),
  entry("search_guests", "POST /guests/search", "Search guests"),
  entry("create_guest", "POST /guests", "Create a guest"),
  entry("upload_room_image", "PUT /rooms/{id}/image", "Upload a room image"),
  entry("update_room", "PATCH /rooms/{id}", "Update a room"),
  entry("get_room", "GET /rooms/{id}", "Get a room", { outputs: "floor balcony" }),
  entry("list_purchase_orders", "GET /purchase-orders", "List purchase orders"),
  entry("export_to_s3", "POST /exports", "Export to S3"),
  entry("get_menu", "GET /menu", "", { description: "<p>Меню ресторана. 早餐菜单</p>" }),
]

async function search(query: string, entries = hotel, limit = 5) {
  return (await buildIndex(entries)).search(query, limit).map((position) => entries[position]?.name)
}

describe("search", () => {
  it.each([
    ["a word's other forms", "deleting booked", "delete_booking"],
    ["a related noun", "photo", "upload_room_image"],
    ["a related verb and noun", "remove a reservation", "delete_booking"],
    ["a read for a question", "Which bookings do we have?", "list_bookings"],
    ["a write for an order", "make a booking", "create_booking"],
    ["a search by POST for a question", "Who are our guests?", "search_guests"],
    ["an input", "wheelchair", "create_booking"],
    ["an output", "balcony", "get_room"],
    ["initials", "POs", "list_purchase_orders"],
    ["a word with digits", "s3", "export_to_s3"],
    ["another alphabet", "меню", "get_menu"],
    ["a script without spaces", "菜单", "get_menu"],
  ])("finds %s", async (_, query, name) => {
    expect((await search(query))[0]).toBe(name)
  })

  it.each([
    ["close an issue", "update_issue"],
    ["add a label to an issue", "update_issue"],
    ["remove a label from an issue", "update_issue"],
    ["lock an issue", "lock_issue"],
    ["get rid of this issue", "delete_issue"],
    ["Which issue did Okonkwo write?", "search_issues"],
  ])("knows what kind of operation does %j", async (query, name) => {
    const tracker = [
      entry("create_issue", "POST /issues", "Create an issue", { inputs: "title labels" }),
      entry("delete_issue", "DELETE /issues/{id}", "Delete an issue", { inputs: "labelSelector" }),
      entry("lock_issue", "PUT /issues/{id}/lock", "Lock an issue"),
      entry("update_issue", "PATCH /issues/{id}", "Update an issue", {
        settable: "state open closed labels",
      }),
      entry("get_issue", "GET /issues/{id}", "Get an issue"),
      entry("search_issues", "GET /search/issues", "Search issues"),
    ]
    expect((await search(query, tracker))[0]).toBe(name)
  })

  it.each([
    ["Do we have any chargebacks?", "list_disputes"],
    ["turn the alarm off", "disable_alert"],
    ["turn on the alarm", "enable_alert"],
    ["I don't need this alert any more", "delete_alert"],
  ])("knows what an API calls %j", async (query, name) => {
    const shop = [
      entry("list_charges", "GET /charges", "List charges"),
      entry("list_disputes", "GET /disputes", "List disputes"),
      entry("enable_alert", "POST /alerts/{id}/enable", "Enable an alert"),
      entry("disable_alert", "POST /alerts/{id}/disable", "Disable an alert"),
      entry("delete_alert", "DELETE /alerts/{id}", "Delete an alert"),
    ]
    expect((await search(query, shop))[0]).toBe(name)
  })

  it("puts an exact name or route first, once", async () => {
    const twins = [
      entry("rooms", "GET /rooms", "Rooms"),
      entry("rooms_2", "GET /Rooms", "", { deprecated: true }),
    ]
    for (const query of ["rooms_2", " ROOMS_2 ", "GET /Rooms", "get  /Rooms"])
      expect(await search(query, twins)).toEqual(["rooms_2", "rooms"])
  })

  it("puts a deprecated operation after its equal", async () => {
    const twins = [
      entry("rooms_1", "GET /1/rooms", "Rooms", { deprecated: true }),
      entry("rooms_2", "GET /2/rooms", "Rooms"),
    ]
    expect(await search("rooms", twins)).toEqual(["rooms_2", "rooms_1"])
  })

  it("ranks use cases, which have no route", async () => {
    const useCases = [entry("check_in_guest", "", ""), entry("cancel_booking", "", "", { writes: true })]
    expect((await search("cancel my reservation", useCases))[0]).toBe("cancel_booking")
  })

  it.each(["", " ?! ", "the of", "xqzzy", "volcano"])("finds nothing for %j", async (query) => {
    expect(await search(query)).toEqual([])
  })

  it("finds nothing in an empty catalog", async () => {
    expect(await search("rooms", [])).toEqual([])
  })

  it("keeps to the limit", async () => {
    expect(await search("room", hotel, 2)).toHaveLength(2)
  })

  it("reads only the start of a huge query", async () => {
    expect(await search(`balcony ${"xqzzy ".repeat(100_000)} booking`)).toEqual(await search("balcony"))
  })
})

it.each([
  ["listSSHKeys", ["list", "ssh", "keys"]],
  ["user_IDs", ["user", "ids"]],
  ['<a href="x">Café</a> https://example.com/docs', ["café"]],
])("splits %s into words", (text, expected) => {
  expect(words(text)).toEqual(expected)
})

it.each([
  ["Is the room free?", -1],
  ["How do I delete a room?", 1],
  ["Could you show the rooms", -1],
  ["The guest left, archive the booking", 1],
  ["approve booking", 0.5],
  ["room prices", 0],
])("tells which way %j leans", (query, expected) => {
  expect(leaning(query)).toBe(expected)
})

it("lets a different hit pass a repeat of the best, but not from far behind", () => {
  const [north, east, up] = [
    Float32Array.of(1, 0, 0, 0),
    Float32Array.of(0, 1, 0, 0),
    Float32Array.of(0, 0, 1, 0),
  ]
  const hits = [
    { position: 0, score: 5, meaning: north },
    { position: 1, score: 4.9, meaning: north },
    { position: 2, score: 4.8, meaning: east },
    { position: 3, score: 2, meaning: up },
  ]
  expect(withVariety(hits).map(({ position }) => position)).toEqual([0, 2, 1, 3])
})
