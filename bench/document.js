import { range } from "./inputs.js"

const text = { type: "string" }
const object = (properties) => ({ type: "object", properties })
const ref = (name) => ({ $ref: `#/components/schemas/${name}` })
const body = (type, schema) => ({ required: true, content: { [type]: { schema } } })
const inPath = (...names) => names.map((name) => ({ name, in: "path", required: true, schema: text }))
const operation = (operationId, rest) => ({
  operationId,
  responses: { 200: { description: "Done" } },
  ...rest,
})
const create = (operationId, requestBody) => ({
  post: operation(operationId, { "x-effect": "create", requestBody }),
})

const ITEMS = body("application/json", { type: "array", items: ref("Item") })
const OWN_PATHS = {
  "/answers/{kind}/{bytes}": { get: operation("get_answer", { parameters: inPath("kind", "bytes") }) },
  "/redacted/list/{bytes}": { get: operation("get_redacted", { parameters: inPath("bytes") }) },
  "/pages": { get: operation("list_pages") },
  "/items": { ...create("add_items", ITEMS), put: operation("replace_items", { requestBody: ITEMS }) },
  "/sets": create(
    "add_set",
    body("application/json", { type: "array", items: ref("Item"), uniqueItems: true }),
  ),
  "/forms": create(
    "send_form",
    body("application/x-www-form-urlencoded", object(Object.fromEntries(range(200, (n) => [`f${n}`, text])))),
  ),
  "/files": create("upload", body("multipart/form-data", object({ file: { ...text, format: "binary" } }))),
}

const NOUNS = "invoice order room guest ticket branch parcel lesson garden engine".split(" ")
const nounOf = (n) => `${NOUNS[n % 10]} ${NOUNS[Math.floor(n / 10) % 10]}`

/** An operation that only makes the document larger. Its schema reaches that of every other one. */
export const filler = (n) => ({ name: `add_thing${n}`, summary: `Add the ${nounOf(n)} of thing${n}` })

function fillerPath(n) {
  const { name, summary } = filler(n)
  const { post } = create(name, body("application/json", ref(`Thing${n}`)))
  const description = `Stores one ${nounOf(n * 7)} with its ${nounOf(n * 3)}, and tells its owner.`
  return [`/things${n}`, { post: { ...post, summary, description, tags: [NOUNS[n % 10]] } }]
}

export function documentWith(fillers) {
  const thing = (n) =>
    object({ name: text, size: { type: "integer" }, next: ref(`Thing${(n + 1) % fillers}`) })
  return {
    openapi: "3.0.3",
    info: { title: "Benchmark", version: "1" },
    security: [{ key: [] }],
    paths: { ...OWN_PATHS, ...Object.fromEntries(range(fillers, fillerPath)) },
    components: {
      securitySchemes: { key: { type: "http", scheme: "bearer" } },
      schemas: {
        Item: object({ id: text, name: text, price: { type: "number" }, owner: object({ login: text }) }),
        ...Object.fromEntries(range(fillers, (n) => [`Thing${n}`, thing(n)])),
      },
    },
  }
}

/** Block style, as people write it. */
export function toYaml(value, indent = "") {
  if (typeof value !== "object" || Object.keys(value).length === 0) return ` ${JSON.stringify(value)}`
  const label = (key) => (Array.isArray(value) ? "-" : `${key}:`)
  return Object.entries(value)
    .map(([key, member]) => `\n${indent}${label(key)}${toYaml(member, `${indent}  `)}`)
    .join("")
}

export const RULES = [{ match: ["get_redacted"], redact: ["$..secret"] }]
