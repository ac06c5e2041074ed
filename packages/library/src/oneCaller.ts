import {
  anonymousCaller,
  type Caller,
  callerWithKey,
  checked,
  identityOf,
  InvalidSettings,
} from "@countersign/core"
import { layerLocalVenue } from "@countersign/http"
import { type Era, Mcp, serveOnStreams, serverFor, type Streams } from "@countersign/mcp"
import type { Server } from "@modelcontextprotocol/server"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as ManagedRuntime from "effect/ManagedRuntime"
import { apisOf } from "./apis.ts"
import type { CallerOptions, OneCallerOptions } from "./callerOptions.ts"
import type { CountersignOptions, StartError } from "./options.ts"
import { optionsFor } from "./optionsFor.ts"
import type { AnyOptions } from "./runtime/catalog.ts"
import { approvalLifetimeOf } from "./runtime/storage.ts"
import { layerRuntime, needsPage, refuseApprovers, type Runtime } from "./runtime/runtime.ts"

const NO_BROWSER =
  "Level approval needs a page, and this server cannot open one. It needs a browser (BROWSER, or confirmations.openBrowser)."

type Erased = AnyOptions & CallerOptions

/** With several APIs they are one account at each, and the server knows them by all together. */
export function callerOf(options: CallerOptions & Pick<CountersignOptions, "apis">): Caller {
  const { credential, defaults, principal, callerName: label, apis } = options
  if (apis) {
    const accounts = apisOf(options).map(
      ([name, api]) => [name, callerOf({ credential: api.credential })] as const,
    )
    const bindings = Effect.forEach(accounts, ([name, { identity }]) =>
      Effect.map(identity, ({ binding }) => `${name} ${binding}`),
    )
    const identity = Effect.flatMap(bindings, (all) =>
      identityOf(label ?? "local", ["apis", ...all.toSorted()]),
    )
    return { identity, atApis: Object.fromEntries(accounts), defaults, principal, label }
  }
  if (!credential || typeof credential !== "object")
    return { ...(credential ? callerWithKey(credential) : anonymousCaller), defaults, principal, label }
  const identity = Effect.suspend(() => identityOf(credential.name(), ["source", credential.name()]))
  return { identity, credential, defaults, principal, label }
}

function layerFor(given: Erased, caller: Caller) {
  const options = optionsFor("one caller's servers", given)
  const { openBrowser, terminal } = options.confirmations ?? {}
  refuseApprovers(options)
  if (apisOf(options).some(([, api]) => api.signIn))
    throw new InvalidSettings({
      message: "An API's signIn is for HTTP. With one caller, give it a credential.",
    })
  if (!openBrowser && needsPage(options)) throw new InvalidSettings({ message: NO_BROWSER })
  const venue = layerLocalVenue({
    openBrowser,
    terminal,
    lifetimeMs: approvalLifetimeOf(options.confirmations),
  })
  return layerRuntime(options, { documentReader: caller, units: () => options.unit }, venue)
}

/** The stdio runtime: one caller, whose credential also reads the document. */
export const layerOneCaller = <Principal, Services = never>(
  options: OneCallerOptions<Principal, Services>,
): Layer.Layer<Runtime, StartError> => Layer.unwrap(checked(() => layerFor(options, callerOf(options))))

/** Serves on stdin and stdout until the input ends or the effect is interrupted. Either way, writes finish. */
export const serveStdio = <Principal, Services = never>(
  options: OneCallerOptions<Principal, Services>,
  streams: Streams = { input: process.stdin, output: process.stdout },
): Effect.Effect<void, StartError> =>
  Effect.provide(serveOnStreams(callerOf(options), streams), layerOneCaller(options))

/** Makes a server for each connection. They share one catalog and one ledger, until `close`. */
export interface CountersignServers {
  (context?: { readonly era?: Era }): Promise<Server>
  close(): Promise<void>
}

/** One caller's servers, for the SDK's `serveStdio` or any other transport. Throws `InvalidSettings`. */
export function createCountersignServers<Principal, Services = never>(
  options: OneCallerOptions<Principal, Services>,
): CountersignServers {
  const caller = callerOf(options)
  const runtime = ManagedRuntime.make(layerFor(options, caller))
  const make = async ({ era = "legacy" }: { readonly era?: Era } = {}) =>
    serverFor(await runtime.runPromise(Mcp), caller, era)
  return Object.assign(make, { close: () => runtime.dispose() })
}
