import { get, post } from "effect/http-api/HttpApiEndpoint"
import * as HttpApiGroup from "effect/http-api/HttpApiGroup"
import * as Schema from "effect/Schema"
import * as Model from "./models.ts"
import { operation } from "./Operation.ts"
import { byId, created, page, paging } from "./shapes.ts"

export const about = { name: "Reference hotel API", api_revision: "6.12.0" }

// No Idempotency-Key here: a replay would need the new key's secret to be stored.
const inBrowser = { schemes: ["session"], headers: ["GuestCraft-Workspace-Id"] } as const

export const instance = HttpApiGroup.make("instance").add(
  get("get", "/instance", {
    success: Schema.Struct({ name: Schema.String, api_revision: Schema.String }),
  }).annotateMerge(
    operation("read", [], {
      summary: "Describe this instance",
      description: "Its name and API revision. No credential is needed.",
      schemes: [],
      headers: [],
    }),
  ),
)

export const workspaces = HttpApiGroup.make("workspaces").add(
  get("list", "/workspaces", {
    success: Schema.Struct({ data: Schema.Array(Model.Workspace) }),
  }).annotateMerge(
    operation("read", ["properties:read"], {
      summary: "List workspaces",
      description: "Every workspace that the credential reaches.",
      headers: [],
    }),
  ),
)

export const apiKeys = HttpApiGroup.make("apiKeys").add(
  get("list", "/api-keys", { query: paging, success: page(Model.ApiKey) }).annotateMerge(
    operation("read", ["api_keys:manage"], {
      summary: "List API keys",
      description: "The workspace's keys, without their secrets.",
      ...inBrowser,
    }),
  ),
  post("create", "/api-keys", {
    payload: Schema.Struct({
      name: Model.Text,
      permissions: Model.Permissions,
      property_ids: Schema.optionalKey(Schema.Array(Model.Id)),
    }),
    success: created(Schema.Struct({ ...Model.ApiKey.fields, secret: Schema.String })),
  }).annotateMerge(
    operation("create", ["api_keys:manage"], {
      summary: "Create an API key",
      description: "A key gets no more than its creator holds. Its secret is shown only in this answer.",
      ...inBrowser,
    }),
  ),
  post("revoke", "/api-keys/:id/revoke", { params: byId, success: Model.ApiKey }).annotateMerge(
    operation("transition", ["api_keys:manage"], {
      summary: "Revoke an API key",
      description: "The key stops working at once, for good.",
      ...inBrowser,
    }),
  ),
)
