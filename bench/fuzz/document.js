// The document that is served: one operation for each schema, from ours and from a sample of real documents.
import { readdirSync, readFileSync, statSync } from "node:fs"
import { join } from "node:path"
import { range } from "../inputs.js"

const SAMPLED_DOCUMENTS = 40
const SCHEMAS_OF_EACH = 10
const LARGEST_DOCUMENT = 500_000
export const SCHEMAS = "#/components/schemas/"

const text = { type: "string" }
const ref = (name) => ({ $ref: SCHEMAS + name })
const listOf = (items, more) => ({ type: "array", items, ...more })
const exactly = (properties) => ({
  type: "object",
  properties,
  required: Object.keys(properties),
  additionalProperties: false,
})

/** Shapes that are known to be costly to check. */
const HARD = {
  Filter: {
    oneOf: [
      ...["and", "or", "not"].map((op) => exactly({ op: { enum: [op] }, of: listOf(ref("Filter")) })),
      exactly({ field: text }),
    ],
  },
  Line: exactly(Object.fromEntries(range(12, (n) => [`field${n}`, text]))),
  Lines: listOf(ref("Line"), { maxItems: 100 }),
  Shape: { anyOf: range(12, (n) => exactly({ kind: { enum: [`kind${n}`] }, size: { type: "integer" } })) },
  Shapes: listOf(ref("Shape")),
  Table: { type: "object", additionalProperties: listOf(ref("Line")) },
  Sets: listOf({ anyOf: [ref("Sets"), { type: "number" }] }, { uniqueItems: true }),
  Password: { ...text, maxLength: 64, pattern: String.raw`(?=.*\d)(?=.*[a-z])(?=.*[A-Z]).{8,}` },
  Passwords: listOf(ref("Password")),
  Words: listOf({ ...text, pattern: String.raw`^(\w+\s?)*$` }),
  Labels: { type: "object", patternProperties: { "^(?!x-)(a+)+$": text }, propertyNames: { maxLength: 63 } },
}

/** These give the same answers, the last two through the rules. */
export const READS = ["get_answer", "get_redacted", "get_revealed"]
export const RULES = [
  { match: "get_redacted", redact: ["$..login", "$.items[*].note", "$[?@.status == 'closed'].name"] },
  { match: "get_revealed", reveal: "$..[?@.status == 'open'].secret" },
  { match: "put_judged", when: "args.body.exists(one, one == 'no')", deny: true },
  { match: "put_rehearsed", "dry-run": { parameter: "dry" } },
]

/** The tools whose bodies are not JSON, with the media type of each. */
export const ENCODED = {
  put_form: "application/x-www-form-urlencoded",
  put_multipart: "multipart/form-data",
  put_xml: "application/xml",
  put_text: "text/plain",
  put_bytes: "application/octet-stream",
}

const XML_ROOT = { type: "object", xml: { name: "thing" }, properties: { id: text } }

/** Parameters that take any value, in each place and style. */
export const STYLED = [
  { name: "listed", in: "query" },
  { name: "joined", in: "query", explode: false },
  { name: "nested", in: "query", style: "deepObject" },
  { name: "printed", in: "query", content: { "application/json": { schema: {} } } },
  { name: "x-listed", in: "header" },
  { name: "crumb", in: "cookie" },
]

const filesIn = (path) =>
  statSync(path).isFile()
    ? [path]
    : readdirSync(path, { recursive: true })
        .map((name) => join(path, name))
        .filter((file) => file.endsWith(".json") && statSync(file).size < LARGEST_DOCUMENT)
        .sort()

/** A real document's schemas, under names that no other has. */
function schemasIn(file, prefix) {
  const { components, definitions } = JSON.parse(readFileSync(file, "utf8"))
  const renamed = JSON.stringify(components?.schemas ?? definitions ?? {}).replace(
    /"#\/(components\/schemas|definitions)\//g,
    `"${SCHEMAS}${prefix}`,
  )
  return Object.fromEntries(
    Object.entries(JSON.parse(renamed)).map(([name, schema]) => [prefix + name, schema]),
  )
}

/** `bodies` pairs each tool that takes a body with the name of its schema. */
export function fuzzDocument(random, corpus) {
  const [schemas, files] = [{ ...HARD }, corpus ? filesIn(corpus) : []]
  const sampled = range(files.length > 0 ? SAMPLED_DOCUMENTS : 0, (n) => {
    const own = schemasIn(random.pick(files), `d${n}.`)
    Object.assign(schemas, own)
    const names = Object.keys(own).filter((name) => /^[\w.-]+$/.test(name))
    return names.length > 0 ? range(SCHEMAS_OF_EACH, () => random.pick(names)) : []
  })
  const bodiesOf = (names, stem) => names.map((name, n) => ({ tool: `${stem}${n}`, name }))
  const bodies = {
    hard: bodiesOf(Object.keys(HARD), "send_hard"),
    real: bodiesOf(sampled.flat(), "send_real"),
  }
  const responses = { 200: { description: "Done" } }
  const sending = ({ tool, name }) => [
    `/${tool}`,
    {
      post: {
        operationId: tool,
        "x-effect": "create",
        requestBody: { content: { "application/json": { schema: ref(name) } } },
        responses,
      },
    },
  ]
  const parameters = [{ name: "name", in: "path", required: true, schema: text }]
  const writing = (operationId, type) => ({
    operationId,
    parameters: [...parameters, { name: "dry", in: "query", schema: { type: "boolean" } }],
    requestBody: type && { content: { [type]: { schema: type.includes("xml") ? XML_ROOT : {} } } },
    responses,
  })
  const reading = (operationId) => ({ get: { operationId, parameters, responses } })
  const paths = {
    "/things/{name}": {
      ...reading("get_thing"),
      put: writing("put_thing", "application/json"),
      patch: writing("patch_thing", "application/merge-patch+json"),
      delete: writing("delete_thing"),
    },
    "/things/{name}/items": { ...reading("get_items"), delete: writing("delete_items") },
    "/rehearsed/{name}": {
      ...reading("get_rehearsed"),
      put: writing("put_rehearsed", "application/json"),
      patch: writing("patch_strategic", "application/strategic-merge-patch+json"),
    },
    "/pointed/{name}": {
      ...reading("get_pointed"),
      patch: writing("patch_pointed", "application/json-patch+json"),
    },
    "/judged/{name}": { put: writing("put_judged", "application/json") },
    "/styled/{name}": {
      get: { operationId: "get_styled", parameters: [...parameters, ...STYLED], responses },
    },
    ...Object.fromEntries(
      Object.entries(ENCODED).map(([tool, type]) => [`/${tool}/{name}`, { put: writing(tool, type) }]),
    ),
    ...Object.fromEntries(READS.map((tool) => [`/${tool}/{name}`, reading(tool)])),
    ...Object.fromEntries([...bodies.hard, ...bodies.real].map(sending)),
  }
  return {
    bodies,
    document: { openapi: "3.1.0", info: { title: "Fuzz", version: "1" }, paths, components: { schemas } },
  }
}
