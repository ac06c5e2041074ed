// One catalog of several APIs, each with its own document, transport and rules.
import {
  accountAt,
  type Caller,
  Catalog,
  CatalogUnavailable,
  checked,
  curate,
  InvalidSettings,
  makeListeners,
  makeToolset,
  matching,
  Observers,
  placeOfRule,
  prefixOf,
  Settings,
  type Toolset,
} from "@countersign/core"
import {
  aboutOf,
  layerOpenApiCatalog,
  type OpenApiOptions,
  type OpenedApi,
  parseBaseUrl,
  type Source,
  Transport,
} from "@countersign/openapi"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { allRulesOf, apisOf } from "../apis.ts"
import type { ApiOptions } from "../options.ts"
import { isRemote } from "../source.ts"
import {
  type AnyOptions,
  baseUrlsOf,
  bound,
  documentOptions,
  type Entry,
  loadedOf,
  type Surroundings,
  UNREADABLE,
} from "./catalog.ts"
import { present } from "./toolset.ts"
import { layerTransport } from "./transport.ts"

/** The first list waits so long for a document at a URL, which is less than a handshake waits for instructions. */
const FIRST_WAIT_MS = 4000
const RETRY_MS = 5000

/** The options of one API, over those of its server that it inherits. */
export function optionsOfApi(
  server: AnyOptions,
  name: string,
  api: ApiOptions,
  reader?: Caller,
): AnyOptions & OpenApiOptions {
  const own = { ...server, rules: undefined, ...api, readOnly: server.readOnly || api.readOnly }
  const documentReader = reader && { ...reader, credential: accountAt(reader, name).credential }
  const { tools: _tools, ...described } = {
    ...own,
    ...documentOptions(own, api.openapi as Source, documentReader),
  }
  return { ...described, otherTools: [], hasUnseenTools: false, apiName: name, sharedRules: server.rules }
}

/** `opened` lacks the APIs that are `unavailable`. Throws `InvalidSettings`. */
export function toolsetOfApis(
  options: AnyOptions,
  opened: ReadonlyMap<string, OpenedApi>,
  unavailable: Toolset["unavailable"],
  surroundings: Surroundings,
): Toolset {
  const [apis, rules] = [apisOf(options), allRulesOf(options)]
  const toolsOf = (name: string) => opened.get(name)?.tools ?? []
  const operations = apis.flatMap(([name]) => toolsOf(name))
  const defined = curate(options.tools ?? [], { ...options, hasUnseenTools: true })
  const own = bound(defined, operations, options.rules ?? [], surroundings)
  if (opened.size === apis.length && !options.server && !options.readOnly)
    for (const [index, rule] of (options.rules ?? []).entries())
      matching([...operations, ...own], [rule.match].flat(), placeOfRule(rule, index))
  const pin = apis.flatMap(([name, api]) =>
    opened.has(name)
      ? [...matching(toolsOf(name), api.pin ?? [], "pin")].map((tool) => `name:${tool.name}`)
      : [],
  )
  const told = apis.map(([name]) => {
    const api = opened.get(name)
    return `${prefixOf(name)}* for ${api ? JSON.stringify(aboutOf(api.document).title || name) : `${name}, which is down`}`
  })
  const parts = {
    title: apis.map(([name]) => name).join(" and "),
    summary: "",
    // The history of an API that is down is still known by the base URL that the settings give it.
    baseUrls: Object.assign(
      {},
      ...apis.map(([name, { baseUrl }]) => baseUrl && { [name]: parseBaseUrl(baseUrl).href }),
      ...[...opened].map(([name, api]) => baseUrlsOf(api, name)),
    ),
    resultBudget: surroundings.resultBudget,
    operations,
    own,
    skipped: [...opened.values()].flatMap(({ skipped }) => skipped),
    unavailable,
  }
  const introduction = `These tools call several APIs as the user: ${told.join(", ")}. Name the API in a search. One script can call them all.`
  return present(parts, { ...options, rules, pin, instructions: options.instructions ?? introduction })
}

const make = Effect.fnUntraced(function* (options: AnyOptions, { documentReader, units }: Entry) {
  const [{ resultBudget }, { onNotice }, scope] = [yield* Settings, yield* Observers, yield* Effect.scope]
  const opened = new Map<string, OpenedApi>()
  const failures = new Map<string, string>()
  const listeners = makeListeners()
  let known: Toolset | undefined
  let isListed = false

  const open = Effect.fnUntraced(function* ([name, api]: readonly [string, ApiOptions]) {
    const own = optionsOfApi(options, name, api, documentReader)
    const network = yield* Layer.build(Layer.fresh(layerTransport(own)))
    const isLocal = !isRemote(own.openapi)
    failures.set(name, "Its description has not been read yet.")
    let lastMessage = ""
    const catalog = layerOpenApiCatalog({
      ...own,
      transport: Context.get(network, Transport).exchange,
      toolsetOf: ({ tools }) => makeToolset({ tools }),
      onLoad(loaded) {
        const wasMissed = isListed && !opened.has(name)
        opened.set(name, loaded)
        failures.delete(name)
        known = undefined
        options.onLoad?.({ api: name, ...loadedOf(loaded, own) })
        if (wasMissed) listeners.tell()
      },
      onFailure(error) {
        const message = `${name}: ${error.message.replaceAll("--base-url", "its base-url")}`
        const isSetting = error._tag === "InvalidSettings" || (isLocal && !opened.has(name))
        const failure = isSetting ? new InvalidSettings({ message }) : new CatalogUnavailable({ message })
        if (message === lastMessage) return
        lastMessage = message
        if (options.onLoadFailure) options.onLoadFailure(failure, name)
        else onNotice(message)
        // Over HTTP a caller must not learn our files' paths.
        const why = documentReader ? error.message : UNREADABLE
        if (opened.has(name) || failures.get(name) === why) return
        failures.set(name, why)
        known = undefined
      },
    })
    const { current, reread } = Context.get(
      yield* Layer.build(Layer.provide(catalog, Layer.succeedContext(network))),
      Catalog,
    )
    return { name, isLocal, current, reread }
  })
  const members = yield* Effect.forEach(apisOf(options), open)

  const loadAll = Effect.forEach(members, ({ current }) => Effect.ignore(current), {
    concurrency: "unbounded",
  })
  const firstWait = yield* Effect.cached(
    Effect.uninterruptible(Effect.timeoutOption(Effect.interruptible(loadAll), FIRST_WAIT_MS)),
  )
  const retrying = Effect.repeat(Effect.delay(loadAll, RETRY_MS), { while: () => failures.size > 0 })

  const combine = Effect.gen(function* () {
    yield* firstWait
    // A file is part of the settings, so the server does not go on without it.
    for (const { name, isLocal, current } of members)
      if (isLocal)
        yield* Effect.mapError(
          current,
          ({ message }) => new CatalogUnavailable({ message: `${name}: ${message}` }),
        )
    if (!isListed && failures.size > 0) yield* Effect.forkIn(retrying, scope)
    isListed = true
    const unavailable = Object.fromEntries(failures)
    if (opened.size === 0)
      return yield* new CatalogUnavailable({
        message: [...failures].map(([name, why]) => `${name}: ${why}`).join("\n"),
      })
    const made = checked(
      () => (known ??= toolsetOfApis(options, opened, unavailable, { resultBudget, units, onNotice })),
    )
    return yield* Effect.mapError(made, (error) => {
      options.onLoadFailure?.(error)
      return new CatalogUnavailable({ message: error.message })
    })
  })
  const current = Effect.suspend(() => (known && failures.size === 0 ? Effect.succeed(known) : combine))
  const isAllLocal = members.every(({ isLocal }) => isLocal)
  if (!documentReader)
    yield* Effect.mapError(
      isAllLocal
        ? Effect.asVoid(current)
        : Effect.forEach(members, (one) => (one.isLocal ? one.current : Effect.void)),
      ({ message }) => new InvalidSettings({ message }),
    )
  const rereads = members.flatMap(({ reread }) => (reread ? [reread] : []))
  const reread = Effect.all(rereads, { concurrency: "unbounded", discard: true })
  return Catalog.of({ current, onChange: listeners.add, reread: rereads.length > 0 ? reread : undefined })
})

/** An API that is down costs only its own tools, and is tried again until it is up. */
export const layerSeveralApis = (options: AnyOptions, entry: Entry): Layer.Layer<Catalog, InvalidSettings> =>
  Layer.effect(Catalog, make(options, entry))
