import { get, post, put } from "effect/http-api/HttpApiEndpoint"
import * as HttpApiGroup from "effect/http-api/HttpApiGroup"
import * as Schema from "effect/Schema"
import * as Model from "./models.ts"
import { operation } from "./Operation.ts"
import { byId, page, paging, pagingInProperty, withEtag } from "./shapes.ts"

export const properties = HttpApiGroup.make("properties").add(
  get("list", "/properties", { query: paging, success: page(Model.Property) }).annotateMerge(
    operation("read", ["properties:read"], {
      summary: "List properties",
      description: "The hotels of the workspace that the credential may act in.",
    }),
  ),
  get("get", "/properties/:id", { params: byId, success: Model.Property }).annotateMerge(
    operation("read", ["properties:read"], {
      summary: "Get a property",
      description: "One hotel, with its time zone and currency.",
    }),
  ),
)

export const roomTypes = HttpApiGroup.make("roomTypes").add(
  get("list", "/room-types", { query: pagingInProperty, success: page(Model.RoomType) }).annotateMerge(
    operation("read", ["properties:read"], {
      summary: "List room types",
      description: "The kinds of room that are sold, and how many guests each sleeps.",
    }),
  ),
)

export const units = HttpApiGroup.make("units").add(
  get("list", "/units", {
    query: { ...pagingInProperty, housekeeping_status: Schema.optionalKey(Model.HousekeepingStatus) },
    success: page(Model.Unit),
  }).annotateMerge(
    operation("read", ["properties:read", "housekeeping:read"], {
      summary: "List units",
      description:
        "The physical rooms: whether each is occupied, and whether it is clean, dirty or out of order.",
    }),
  ),
  get("get", "/units/:id", { params: byId, success: withEtag(Model.Unit) }).annotateMerge(
    operation("read", ["properties:read", "housekeeping:read"], {
      summary: "Get a unit",
      description: "One physical room, with its occupancy and housekeeping status.",
    }),
  ),
)

export const housekeeping = HttpApiGroup.make("housekeeping").add(
  put("setStatus", "/units/:id/housekeeping", {
    params: byId,
    payload: Schema.Struct({ status: Model.HousekeepingStatus }),
    success: withEtag(Model.Unit),
  }).annotateMerge(
    operation("update", ["housekeeping:write"], {
      summary: "Mark a unit clean, dirty or out of order",
      description:
        "Guests check in to clean units only. A unit that is out of order is not sold for any date.",
    }),
  ),
  get("listTasks", "/housekeeping/tasks", { query: paging, success: page(Model.Unit) }).annotateMerge(
    operation("read", ["housekeeping:read"], {
      summary: "List the units to clean",
      description: "The work list on a housekeeper's device.",
      schemes: ["deviceSession"],
    }),
  ),
)

export const rates = HttpApiGroup.make("rates").add(
  get("list", "/rates", { query: pagingInProperty, success: page(Model.Rate) }).annotateMerge(
    operation("read", ["rates:read"], {
      summary: "List rates",
      description:
        "Each room type's nightly price for two, its price for each further guest, and its minimum stay.",
    }),
  ),
)

export const availability = HttpApiGroup.make("availability").add(
  get("search", "/availability", {
    query: {
      property_id: Model.Id,
      ...Model.Dates.fields,
      adults: Schema.optionalKey(Model.Adults),
      children: Schema.optionalKey(Model.Children),
    },
    success: Schema.Struct({ data: Schema.Array(Model.Availability) }),
  }).annotateMerge(
    operation("read", ["rates:read", "reservations:write"], {
      summary: "Search availability",
      description:
        "Every room type that sleeps the party, with the number of units that are free for the stay.",
    }),
  ),
)

export const quotes = HttpApiGroup.make("quotes").add(
  post("create", "/quotes", { payload: Model.QuoteRequest, success: Model.Quote }).annotateMerge(
    operation("read", ["rates:read", "reservations:write"], {
      summary: "Quote a stay",
      description: "Prices a stay in one room type. It holds no room and stores nothing.",
    }),
  ),
)
