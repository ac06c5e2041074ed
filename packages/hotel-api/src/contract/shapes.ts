import * as HttpApiSchema from "effect/http-api/HttpApiSchema"
import * as Schema from "effect/Schema"
import { Adults, between, Children, Id, Text } from "./models.ts"

export const defaultPageSize = 50

export const byId = { id: Id }

const Limit = between(1, 100).annotate({ description: `Items on a page, ${defaultPageSize} by default.` })

export const ValidateOnly = Schema.Boolean.annotate({
  description: "A dry run: checks and prices the change, and stores nothing.",
})

const typedParameters = new Map<string, Schema.Top>([
  ["limit", Limit],
  ["adults", Adults],
  ["children", Children],
  ["validate_only", ValidateOnly],
])

/** HttpApi documents a query parameter as the text that is sent. A client wants its real type. */
export function withRealType(parameter: { readonly name: string }): object {
  const type = typedParameters.get(parameter.name)
  return type ? { ...parameter, schema: Schema.toJsonSchemaDocument(type).schema } : parameter
}

export const paging = {
  limit: Schema.optionalKey(Limit),
  cursor: Schema.optionalKey(Text.annotate({ description: "The next_cursor of the page before." })),
}

export const pagingInProperty = { ...paging, property_id: Schema.optionalKey(Id) }

export const page = <Item extends Schema.Top>(
  item: Item,
): Schema.Struct<{ data: Schema.$Array<Item>; next_cursor: Schema.NullOr<Schema.String> }> =>
  Schema.Struct({ data: Schema.Array(item), next_cursor: Schema.NullOr(Schema.String) })

export const withEtag = <Body extends Schema.Top>(
  body: Body,
): HttpApiSchema.WithHeaders<Body, Schema.Struct<{ etag: Schema.String }>> =>
  HttpApiSchema.WithHeaders(body, { etag: Schema.String })

export const created = HttpApiSchema.status(201)
