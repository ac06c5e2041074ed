import {
  checkFlat,
  didYouMean,
  type FlatSchema,
  invalidArguments,
  type JsonObject,
  jsonReply,
  keptWith,
  lazily,
  letOthersRun,
  OPEN_READ,
  prefixOf,
  type Tool,
  ToolRefused,
} from "@countersign/core"
import * as Effect from "effect/Effect"
import { buildIndex } from "../buildIndex.ts"
import type { SearchEntry } from "../SearchIndex.ts"
import { callToolFor, SEARCH } from "./names.ts"
import { pathValuesOf, type Room, signatureOf } from "./signature.ts"
import { type Suppliers, suppliersAmong } from "./suppliers.ts"

const DEFAULT_LIMIT = 5
/** Longer than any name or route, and than the part of a query that counts. */
const LONGEST_TEXT = 2000
/** Later hits go without a signature, which is most of a hit's size. */
const SIGNED_HITS = { byDefault: 3, withLimit: 10 }
const FIRST_ROOM = { argument: 280, answer: 420 }
const LATER_ROOM = { argument: 130, answer: 130 }
/** Of a write's answer, a script needs little but the identifiers. */
const WRITE_ANSWER_ROOM = 50

const SCHEMA: FlatSchema = {
  type: "object",
  properties: {
    query: { type: "string", description: "What you want to do, such as: close an issue" },
    tag: { type: "string", description: "Only operations with this tag." },
    limit: { type: "integer", minimum: 1, maximum: 100, description: `${DEFAULT_LIMIT} by default.` },
    offset: { type: "integer", minimum: 0, maximum: 100_000, description: "How many hits to skip." },
  },
  additionalProperties: false,
}

/** The tools that fit a query, best first. */
export type ToolSearch = (query: string, limit: number) => Promise<Array<Tool>>

const entryOf = ({ name, title = "", description, effect, endpoint }: Tool): SearchEntry => ({
  name: name.slice(prefixOf(endpoint?.api).length),
  summary: title,
  description: endpoint?.details ?? description,
  method: endpoint?.method,
  path: endpoint?.path,
  tags: endpoint?.tags ?? [],
  deprecated: endpoint?.deprecated ?? false,
  // A write that declares nothing may be a query, and a GET that was guessed to act is still asked for as a read.
  writes:
    endpoint && effect === "undeclared" ? !/^(GET|HEAD|OPTIONS)$/.test(endpoint.method) : effect !== "read",
  ...(endpoint?.vocabulary() ?? { inputs: "", outputs: "" }),
})

/** The index is built at the first search. */
export function toolSearch(tools: ReadonlyArray<Tool>): ToolSearch {
  const index = lazily(() => buildIndex(tools.map(entryOf)))
  return async (query, limit) =>
    (await index()).search(query, limit).flatMap((position) => tools[position] ?? [])
}

const signatureWith = (room: Room) =>
  keptWith((tool: Tool) =>
    signatureOf(tool, tool.effect === "read" ? room : { ...room, answer: WRITE_ANSWER_ROOM }),
  )

const [firstSignature, laterSignature] = [signatureWith(FIRST_ROOM), signatureWith(LATER_ROOM)]
const pathValues = keptWith(pathValuesOf)

const hitOf = (tool: Tool): JsonObject => ({
  name: tool.name,
  method: tool.endpoint?.method,
  path: tool.endpoint?.path,
  summary: tool.title ?? (tool.endpoint?.details ?? tool.description).slice(0, 160).toWellFormed(),
  deprecated: tool.endpoint?.deprecated || undefined,
  call_with: callToolFor(tool),
})

const signedHitOf = (tool: Tool, rank: number, suppliersOf: Suppliers): JsonObject => ({
  ...hitOf(tool),
  signature: rank === 0 ? firstSignature(tool) : laterSignature(tool),
  ids_from: suppliersOf(tool, pathValues(tool)),
})

function byTag(tools: ReadonlyArray<Tool>): Map<string, Set<Tool>> {
  const groups = new Map<string, Set<Tool>>()
  for (const tool of tools) {
    const { tags = [], path } = tool.endpoint ?? {}
    // Without tags, the first word of its path is the nearest thing.
    for (const tag of tags.length > 0 ? tags : [path?.split("/")[1] || "other"]) {
      groups.set(tag.toLowerCase(), (groups.get(tag.toLowerCase()) ?? new Set<Tool>()).add(tool))
    }
  }
  return groups
}

/** Each API's own search, which ranks as it would in a server of its own. */
function searchesByApi(tools: ReadonlyArray<Tool>): Map<string, ToolSearch> {
  const apis = new Set(tools.flatMap(({ endpoint }) => endpoint?.api ?? []))
  return new Map(
    [...apis].map((api) => [api, toolSearch(tools.filter(({ endpoint }) => endpoint?.api === api))]),
  )
}

/** The one API that a query names, and the query without that name. */
function apiNamedIn(query: string, apis: ReadonlyArray<string>): readonly [string | undefined, string] {
  const wordFor = (api: string) => new RegExp(`(?<![\\w-])${api.replace(/[_-]/g, "[ _-]")}(?![\\w-])`, "gi")
  const [api, other] = apis.filter((one) => wordFor(one).test(query))
  return api && !other ? [api, query.replace(wordFor(api), " ").trim()] : [undefined, query]
}

const REHEARSALS = 24

/** Searching for a few of the tools has V8 compile the ranking, and converts the schemas that many of them share. */
const samplesOf = (tools: ReadonlyArray<Tool>): Array<Tool> =>
  tools.filter((_, at) => at % Math.ceil(tools.length / REHEARSALS) === 0)

export function searchTool(tools: ReadonlyArray<Tool>, unavailable: JsonObject = {}): Tool {
  const byApi = searchesByApi(tools)
  const apis = [...byApi.keys()]
  const api = { type: "string", description: `Only this one of: ${apis.join(", ")}` }
  const schema = apis.length > 0 ? { ...SCHEMA, properties: { ...SCHEMA.properties, api } } : SCHEMA
  const [search, groups] = [toolSearch(tools), lazily(() => byTag(tools))]
  const suppliers = lazily(() => suppliersAmong(tools))

  const answer = Effect.fnUntraced(function* (args: JsonObject): Effect.fn.Return<JsonObject, ToolRefused> {
    const [words = "", tag = "", chosen = ""] = [args.query, args.tag, args.api].map((text) =>
      typeof text === "string" ? text.trim().slice(0, LONGEST_TEXT) : "",
    )
    const [only, query] = chosen
      ? [
          chosen,
          apiNamedIn(
            words,
            apis.filter((one) => one === chosen),
          )[1],
        ]
      : apiNamedIn(words, apis)
    if (only !== undefined && !byApi.has(only) && !(only in unavailable))
      return yield* invalidArguments([{ field: "api", problem: `must be one of: ${apis.join(", ")}` }])
    const [offset, limit] = [Number(args.offset ?? 0), Number(args.limit ?? DEFAULT_LIMIT)]
    if (query === "" && tag === "" && !only) {
      return {
        operations: [],
        tags: Object.fromEntries([...groups()].map(([name, group]) => [name, group.size])),
      }
    }
    const group = tag === "" ? undefined : groups().get(tag.toLowerCase())
    if (tag !== "" && !group) {
      const message = `No operation has this tag.${didYouMean(tag, [...groups().keys()])} With no arguments, ${SEARCH} lists the tags.`
      return yield* new ToolRefused({ code: "invalid_arguments", message })
    }
    const ranked =
      query === ""
        ? tools
        : yield* Effect.promise(() =>
            (byApi.get(only ?? "") ?? search)(query, group ? tools.length : offset + limit + 1),
          )
    const found = ranked.filter(
      (tool) => (group?.has(tool) ?? true) && (!only || tool.endpoint?.api === only),
    )
    const signed = args.limit ? SIGNED_HITS.withLimit : SIGNED_HITS.byDefault
    return {
      operations: found
        .slice(offset, offset + limit)
        .map((tool, rank) => (rank < signed ? signedHitOf(tool, rank, suppliers()) : hitOf(tool))),
      next_offset: found.length > offset + limit ? offset + limit : undefined,
      unavailable: Object.keys(unavailable).length > 0 ? unavailable : undefined,
      hint: found.length === 0 ? "Nothing fits. Try other words, or no arguments for the tags." : undefined,
    }
  })

  const rehearse = ({ title, name }: Tool) => Effect.andThen(answer({ query: title ?? name }), letOthersRun)

  return {
    name: SEARCH,
    title: "Search the API's operations",
    description:
      "Finds operations by what they do, best first. The first have a TypeScript signature, in which a field without a type is a string. With only a tag it lists that tag's operations, and with no arguments the tags.",
    ...OPEN_READ,
    inputSchema: () => schema,
    seeksTools: () => true,
    warmUp: Effect.ignore(Effect.forEach(samplesOf(tools), rehearse)),
    prepare: (args) =>
      Effect.as(checkFlat(schema, args), {
        args,
        run: () => Effect.map(answer(args), jsonReply),
      }),
  }
}
