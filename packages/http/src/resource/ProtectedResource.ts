import { checked, InvalidSettings } from "@countersign/core"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { EdgeRequest } from "../EdgeRequest.ts"
import { type Refusal, unavailable } from "../Refusal.ts"
import { originBehind } from "./forwarded.ts"
import { ServedHosts } from "./ServedHosts.ts"

export const METADATA_PATH = "/.well-known/oauth-protected-resource"
const LOOKUP_TIMEOUT = "5 seconds"

/** What one request is addressed to. */
export interface Resource {
  /** The audience of its tokens. */
  readonly url?: string
  readonly metadataUrl?: string
  /** Set when each tenant has a host. */
  readonly tenantHost?: string
  /** What the application calls that tenant, if it has said. */
  readonly tenantId?: string
}

export interface Published {
  /** The providers at which clients are told to sign in. */
  readonly issuers: ReadonlyArray<string>
  /** What a client asks for at its first sign-in. With none it asks for every scope that the tools name. */
  readonly scopes?: ReadonlyArray<string> | undefined
}

export interface Publication extends Published {
  /** Set when the issuer knows only `scopes`, and none of those that the tools name. */
  readonly isComplete?: boolean | undefined
}

export type ResourceKind = "unnamed" | "single" | "perHost"

const resourceAt = (url: string): Resource => {
  const { origin, pathname } = new URL(url)
  return { url, metadataUrl: origin + METADATA_PATH + (pathname === "/" ? "" : pathname) }
}

function webUrl(given: string, what: string): URL {
  const url = URL.parse(given)
  if (url && /^https?:$/.test(url.protocol) && !url.hash && !url.username) return url
  throw new InvalidSettings({
    message: `The ${what} must be an http or https URL with no fragment or user name, such as https://mcp.example.com/mcp.`,
  })
}

const fixed = (resource: Resource) => () => Effect.succeed(resource)

/** How the endpoint presents itself to OAuth clients (RFC 9728). */
export class ProtectedResource extends Context.Service<
  ProtectedResource,
  {
    readonly kind: ResourceKind
    /** Absent when we serve no metadata. */
    readonly published?: Publication
    /** The one URL, when there is one. */
    readonly url?: string
    /** Nothing for a host that we do not serve. */
    at(request: EdgeRequest, path: string): Effect.Effect<Resource | undefined, Refusal>
  }
>()("countersign/ProtectedResource") {
  /** No metadata, and refusals are bare. */
  static readonly layerNone: Layer.Layer<ProtectedResource> = Layer.succeed(ProtectedResource, {
    kind: "unnamed",
    at: fixed({}),
  })

  /** Challenges point to metadata that the application serves. */
  static readonly layerMetadataUrl = (url: string): Layer.Layer<ProtectedResource, InvalidSettings> =>
    Layer.effect(
      ProtectedResource,
      checked(() => ({
        kind: "unnamed",
        at: fixed({ metadataUrl: webUrl(url, "resource metadata URL").href }),
      })),
    )

  static readonly layerSingle = (
    options: Publication & { readonly resource: string },
  ): Layer.Layer<ProtectedResource, InvalidSettings> =>
    Layer.effect(
      ProtectedResource,
      checked(() => {
        webUrl(options.resource, "resource")
        return {
          kind: "single",
          published: options,
          url: options.resource,
          at: fixed(resourceAt(options.resource)),
        }
      }),
    )

  /** Each served host is a resource: the request's own origin, and the endpoint's path. */
  static readonly layerPerHost = (
    options: Published & {
      /** The addresses and ranges whose `X-Forwarded-Host` and `X-Forwarded-Proto` count. */
      readonly trustedProxies?: ReadonlyArray<string> | undefined
    },
  ): Layer.Layer<ProtectedResource, InvalidSettings, ServedHosts> =>
    Layer.effect(
      ProtectedResource,
      Effect.gen(function* () {
        const hosts = yield* ServedHosts
        const originOf = yield* checked(() => originBehind(options.trustedProxies ?? []))
        return ProtectedResource.of({
          kind: "perHost",
          published: options,
          at(request, path) {
            const url = originOf(request)
            if (!url) return Effect.undefined
            return Effect.mapBoth(Effect.timeout(hosts.serves(url.host), LOOKUP_TIMEOUT), {
              onFailure: (cause) => unavailable("The list of served hosts is unavailable.", cause),
              onSuccess: (served) =>
                served
                  ? {
                      ...resourceAt(url.origin + path),
                      tenantHost: url.host,
                      ...(typeof served === "object" && { tenantId: served.tenantId }),
                    }
                  : undefined,
            })
          },
        })
      }),
    )
}
