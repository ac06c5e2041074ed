import type { CredentialPlacement } from "@countersign/core"
import { escapeAll } from "../model/request/styles.ts"

/** Sets a query parameter, in place of one that a link or a redirect brought along. */
export function withQuery(path: string, name: string, value: string): string {
  const at = path.indexOf("?")
  const pairs = at < 0 ? [] : path.slice(at + 1).split("&")
  const others = pairs.filter((pair) => !new URLSearchParams(pair).has(name))
  return `${at < 0 ? path : path.slice(0, at)}?${[...others, `${escapeAll(name)}=${escapeAll(value)}`].join("&")}`
}

const hasPrefix = (secret: string): boolean => /^[\w-]+ \S/.test(secret)

const basicOf = (secret: string): string =>
  Buffer.from(secret.includes(":") ? secret : `${secret}:`).toString("base64")

/** Puts the secret in `headers`, or in the path that is given back. */
export function place(
  secret: string,
  placement: CredentialPlacement,
  headers: Record<string, string>,
  path: string,
): string {
  const { name, as } = placement
  if (as === "basic" || (placement.orBasic && secret.includes(":") && !hasPrefix(secret))) {
    headers.authorization = /^basic [\w+/=]+$/i.test(secret) ? secret : `Basic ${basicOf(secret)}`
  } else if (placement.in === "query") {
    return withQuery(path, name, secret)
  } else if (placement.in === "cookie") {
    const cookie = `${name}=${secret.replace(/[^!-~]|[;,]/g, encodeURIComponent)}`
    headers.cookie = headers.cookie ? `${headers.cookie}; ${cookie}` : cookie
  } else {
    headers[name] = as === "raw" || hasPrefix(secret) ? secret : `${placement.prefix ?? "Bearer"} ${secret}`
  }
  return path
}

/** The texts that would give the secret away. */
export function formsOf(secret: string): Array<string> {
  if (hasPrefix(secret) && !secret.split(" ", 1).join().includes(":"))
    return [secret.slice(secret.indexOf(" ") + 1)]
  const colon = secret.indexOf(":")
  return colon < 0 ? [secret] : [secret, basicOf(secret), secret.slice(colon + 1)]
}
