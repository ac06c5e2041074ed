import {
  type CredentialPlacement,
  InvalidSettings,
  type JsonObject,
  keptWith,
  memberOf,
  type Requirement,
} from "@countersign/core"
import type { OpenApiDocument } from "./Document.ts"
import { objectOf, textOf, textsOf } from "./loose.ts"

type Security = ReadonlyArray<JsonObject> | undefined

export const BEARER: CredentialPlacement = { in: "header", name: "authorization", as: "bearer" }
const BASIC: CredentialPlacement = { ...BEARER, as: "basic" }

/** The Security Scheme Objects by name. One that is a broken reference is as good as absent. */
export const schemesOf: (document: OpenApiDocument) => ReadonlyMap<string, JsonObject> = keptWith(
  (document) => {
    const { components, securityDefinitions } = document.root
    const declared = Object.entries(objectOf(memberOf(components, "securitySchemes") ?? securityDefinitions))
    return new Map(
      declared.map(([name, scheme]) => [
        name,
        objectOf(document.resolve(textOf(memberOf(scheme, "$ref")) || "#/-") ?? scheme),
      ]),
    )
  },
)

function keyPlacement(place: string, name: string): CredentialPlacement | undefined {
  if (name === "") return undefined
  if (place === "query" || place === "cookie") return { in: place, name, as: "raw" }
  return name.toLowerCase() === "authorization"
    ? { ...BEARER, as: "prefixed" }
    : { in: "header", name: name.toLowerCase(), as: "raw" }
}

function placementOfScheme(scheme: JsonObject | undefined): CredentialPlacement | undefined {
  const [type, kind] = [textOf(scheme?.type).toLowerCase(), textOf(scheme?.scheme).toLowerCase()]
  if (type === "apikey") return keyPlacement(textOf(scheme?.in), textOf(scheme?.name))
  if (type === "basic" || (type === "http" && kind === "basic")) return BASIC
  if (type === "http" && kind !== "bearer") return { ...BEARER, as: "prefixed" }
  return type === "mutualtls" ? undefined : BEARER
}

/** The lower the better: a query string ends up in logs. Basic comes last, as it takes only a password. */
function rank(placement: CredentialPlacement): number {
  if (placement.as === "basic") return 4
  return placement.name === "authorization" ? 0 : ["header", "cookie", "query"].indexOf(placement.in) + 1
}

/** Where the credential goes, or nothing for an operation that asks for none. */
export function placementOf(document: OpenApiDocument, security: Security): CredentialPlacement | undefined {
  if (!security) return BEARER
  const choices = security.flatMap((alternative) => {
    const placements = Object.keys(alternative).flatMap(
      (name) => placementOfScheme(schemesOf(document).get(name)) ?? [],
    )
    // One credential cannot satisfy two schemes, so an alternative of one is the better.
    return placements.map((placement) => ({ placement, cost: 10 * placements.length + rank(placement) }))
  })
  const best = choices.toSorted((a, b) => a.cost - b.cost)[0]?.placement
  return best && choices.some(({ placement }) => placement === BASIC) ? { ...best, orBasic: true } : best
}

/** The `auth` setting: `bearer`, `basic`, `header:NAME`, `query:NAME`, `cookie:NAME` or a scheme's name. */
export function chosenPlacement(
  setting: string,
  document?: OpenApiDocument,
): CredentialPlacement | undefined {
  if (setting === "bearer" || setting === "basic") return setting === "basic" ? BASIC : BEARER
  const [, place, name] = /^(header|query|cookie):([\w.$[\]-]+)$/.exec(setting) ?? []
  if (place && name)
    return {
      in: place as CredentialPlacement["in"],
      name: place === "header" ? name.toLowerCase() : name,
      as: "raw",
    }
  if (!document) return undefined
  const schemes = schemesOf(document)
  if (schemes.has(setting)) return placementOfScheme(schemes.get(setting))
  const known = ["bearer", "basic", "header:NAME", "query:NAME", "cookie:NAME", ...schemes.keys()]
  throw new InvalidSettings({ message: `auth cannot be "${setting}". Use one of: ${known.join(", ")}.` })
}

/** The parameters that carry a credential for this operation, which arguments must not set. */
export function credentialParameters(
  document: OpenApiDocument,
  security: Security,
): Array<CredentialPlacement> {
  const schemes = schemesOf(document)
  const names = security ? security.flatMap(Object.keys) : [...schemes.keys()]
  return names.flatMap((name) => placementOfScheme(schemes.get(name)) ?? [])
}

export function permissionsOf(
  document: OpenApiDocument,
  operation: JsonObject,
  security: Security,
): Array<Requirement> {
  const declared = textsOf(operation["x-permissions"])
  if (declared.length > 0) return [declared.map((permission) => [permission])]
  const hasScopes = (name: string) =>
    /^(oauth2|openIdConnect)$/.test(textOf(schemesOf(document).get(name)?.type))
  const alternatives = (security ?? [])
    .filter((alternative) => Object.keys(alternative).some(hasScopes))
    .map((alternative) =>
      Object.keys(alternative)
        .filter(hasScopes)
        .flatMap((name) => textsOf(alternative[name])),
    )
  return alternatives.length > 0 && alternatives.every((scopes) => scopes.length > 0) ? [alternatives] : []
}

export interface OAuthEndpoints {
  readonly discovery?: string | undefined
  readonly token?: string | undefined
  readonly authorization?: string | undefined
  readonly device?: string | undefined
}

/** Where the document says that its users sign in. */
export function oauthEndpointsOf(document: OpenApiDocument): OAuthEndpoints {
  // Swagger 2 keeps a flow's fields on the scheme itself.
  const flows = [...schemesOf(document).values()].flatMap((scheme) => [
    scheme,
    ...Object.values(objectOf(scheme.flows)),
  ])
  const first = (key: string) => flows.map((flow) => textOf(memberOf(flow, key))).find(Boolean)
  return {
    discovery: first("openIdConnectUrl"),
    token: first("tokenUrl"),
    authorization: first("authorizationUrl"),
    device: first("deviceAuthorizationUrl"),
  }
}
