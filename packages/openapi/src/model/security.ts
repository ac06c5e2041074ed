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
import { parameterKey } from "./parameters.ts"

type Security = ReadonlyArray<JsonObject> | undefined

export const BEARER: CredentialPlacement = { in: "header", name: "authorization", as: "bearer" }
const BASIC: CredentialPlacement = { ...BEARER, as: "basic" }

/** The Security Scheme Objects by name. One that is a broken reference is as good as absent. */
const schemesOf: (document: OpenApiDocument) => ReadonlyMap<string, JsonObject> = keptWith((document) => {
  const { components, securityDefinitions } = document.root
  const declared = Object.entries(objectOf(memberOf(components, "securitySchemes") ?? securityDefinitions))
  return new Map(
    declared.map(([name, scheme]) => [
      name,
      objectOf(document.resolve(textOf(memberOf(scheme, "$ref")) || "#/-") ?? scheme),
    ]),
  )
})

/** How descriptions say it: `required prefix "Token"`, `prepended with "token"`, `Authorization: Token <key>`. */
const PREFIX_IN_PROSE =
  /(?:prefix(?:ed)?|prepended)(?: with| by)?:? ["'`]([A-Za-z][\w-]*) ?["'`]|(?:Authorization: |["'`])([A-Za-z][\w-]*) [<{[]/

function keyPlacement(scheme: JsonObject): CredentialPlacement | undefined {
  const [place, name] = [textOf(scheme.in), textOf(scheme.name)]
  if (name === "") return undefined
  if (place === "query" || place === "cookie") return { in: place, name, as: "raw" }
  const [, named, shown] = PREFIX_IN_PROSE.exec(textOf(scheme.description)) ?? []
  if (name.toLowerCase() === "authorization") return { ...BEARER, as: "prefixed", prefix: named ?? shown }
  // A key's own start is called its prefix too, so for another header only drf-spectacular's words count.
  const prefix = textOf(scheme.description).includes("required prefix") ? named : undefined
  return { in: "header", name: name.toLowerCase(), as: prefix ? "prefixed" : "raw", prefix }
}

/** The name of a scheme that signs each request or answers a challenge. Its secret must never be sent as it is. */
function unperformable(scheme: JsonObject | undefined): string | undefined {
  const kind = textOf(scheme?.scheme)
  if (
    /^(digest|negotiate|ntlm|hoba|mutual|oauth|dpop|hawk|signature|vapid|scram-.*|aws.*|.*hmac.*)$/i.test(
      kind,
    )
  )
    return kind
  const said = `${textOf(scheme?.["x-amazon-apigateway-authtype"])} ${textOf(scheme?.description).slice(0, 100)}`
  const isInAuthorization = textOf(scheme?.name).toLowerCase() === "authorization"
  return isInAuthorization && /sigv4|signature (version |v)4|AWS4-HMAC|\bawsS3\b/i.test(said)
    ? "AWS Signature"
    : undefined
}

function placementOfScheme(scheme: JsonObject | undefined): CredentialPlacement | undefined {
  const [type, kind] = [textOf(scheme?.type).toLowerCase(), textOf(scheme?.scheme)]
  if (type === "mutualtls" || unperformable(scheme)) return undefined
  if (scheme && type === "apikey") return keyPlacement(scheme)
  if (type === "basic" || (type === "http" && /^basic$/i.test(kind))) return BASIC
  if (type === "http" && /^(?!bearer$)[\w-]+$/i.test(kind)) return { ...BEARER, as: "prefixed", prefix: kind }
  return BEARER
}

/** The names of the schemes in each alternative. Where no requirement is written, any scheme that is defined will do. */
const alternativesOf = (document: OpenApiDocument, security: Security): Array<Array<string>> =>
  security ? security.map(Object.keys) : [...schemesOf(document).keys()].map((name) => [name])

const keyOf = ({ in: place, name }: CredentialPlacement): string => parameterKey(place, name)

/** The lower the better: a query string ends up in logs. Basic comes last, as it takes only a password. */
function rank(placement: CredentialPlacement): number {
  if (placement.as === "basic") return 4
  return placement.name === "authorization" ? 0 : ["header", "cookie", "query"].indexOf(placement.in) + 1
}

/** Where the credential goes, or nothing for an operation that asks for none. `filled` is what the settings send. */
export function placementOf(
  document: OpenApiDocument,
  security: Security,
  filled: ReadonlyArray<string>,
): CredentialPlacement | undefined {
  if (!security && schemesOf(document).size === 0) return BEARER
  const choices = alternativesOf(document, security).flatMap((names) => {
    const schemes = names.map((name) => schemesOf(document).get(name))
    // Beside a signature, a key is not what the credential is likely to be.
    const placements = schemes.some(unperformable)
      ? []
      : schemes.flatMap((scheme) => placementOfScheme(scheme) ?? [])
    const open = placements.filter((placement) => !filled.includes(keyOf(placement)))
    // One credential cannot satisfy two schemes, so an alternative that leaves only one open is the better.
    return (open.length > 0 ? open : placements).map((placement) => ({
      placement,
      cost: 10 * Math.max(1, open.length) + rank(placement) + (open.length < placements.length ? 5 : 0),
    }))
  })
  const best = choices.toSorted((a, b) => a.cost - b.cost)[0]?.placement
  return best && choices.some(({ placement }) => placement === BASIC) ? { ...best, orBasic: true } : best
}

/** What the operation asks for beyond what is sent, as a sentence. Nothing if one of its alternatives is met. */
export function unmetSecurityOf(
  document: OpenApiDocument,
  security: Security,
  placement: CredentialPlacement | undefined,
  filled: ReadonlyArray<string>,
): string | undefined {
  const sent = [...filled, ...(placement ? [keyOf(placement)] : [])]
  const unmet = alternativesOf(document, security).map((names) => {
    const schemes = names.map((name) => schemesOf(document).get(name))
    const signature = schemes.map(unperformable).find(Boolean)
    if (signature && !sent.includes(keyOf(BEARER)))
      return `The API asks for ${signature}, which Countersign cannot perform, so the credential is not sent. Put a proxy that does it in front, or name another way with --auth.`
    const wanted = schemes.flatMap((scheme) => placementOfScheme(scheme) ?? [])
    const missing = wanted.length > 1 ? wanted.filter((one) => !sent.includes(keyOf(one))) : []
    const named = missing.map((one) => `the ${one.in === "query" ? "query parameter" : one.in} ${one.name}`)
    return missing.length > 0
      ? `The API also asks for ${named.join(" and ")}, which --header or --query can give.`
      : undefined
  })
  return unmet.every(Boolean) ? unmet[0] : undefined
}

/** What to tell the operator, if the document has a scheme that the credential cannot serve. */
export function securityWarningOf(document: OpenApiDocument): string | undefined {
  const signature = [...schemesOf(document).values()].map(unperformable).find(Boolean)
  return (
    signature &&
    `Countersign cannot perform ${signature}, so the credential is not sent to operations that take nothing else, unless --auth names a way.`
  )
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
  const signature = unperformable(schemes.get(setting))
  if (signature)
    throw new InvalidSettings({
      message: `auth cannot be "${setting}": Countersign cannot perform ${signature}.`,
    })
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
  return alternativesOf(document, security)
    .flat()
    .flatMap((name) => placementOfScheme(schemes.get(name)) ?? [])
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
