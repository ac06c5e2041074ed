// What a URL's TLS parameters mean to libpq. The driver has TLS off by default, and ignores most of them.
import { existsSync, readFileSync } from "node:fs"
import { isIP } from "node:net"
import { join } from "node:path"
import {
  checkServerIdentity,
  type ConnectionOptions,
  createSecureContext,
  type SecureVersion,
} from "node:tls"
import { messageOf } from "@countersign/core"

/** What libpq would take from the environment. */
export interface TlsDefaults {
  /** By their names in a URL, such as `sslmode`. The URL's own come first. */
  readonly parameters?: Readonly<Record<string, string | undefined>> | undefined
  /** Where to look for `root.crt`, `root.crl`, `postgresql.crt` and `postgresql.key`. */
  readonly folder?: string | undefined
}

/** How to make a connection. `false` is plaintext. */
export type Encryption = ConnectionOptions | false

const MODES = ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"]

function parametersOf({ search }: URL, defaults: TlsDefaults): TlsDefaults["parameters"] & object {
  // To libpq a plus is no space.
  const given = [...new URLSearchParams(search.replaceAll("+", "%2B"))].map(([name, value]) => {
    if (name === "requiressl") return ["sslmode", value.startsWith("1") ? "require" : "prefer"]
    if (name !== "ssl") return [name, value]
    if (value === "true") return ["sslmode", "require"]
    throw new Error("ssl can only be true. Use sslmode")
  })
  return { ...defaults.parameters, ...Object.fromEntries(given) }
}

/** libpq also takes an address that is the certificate's common name. */
const checkName: typeof checkServerIdentity = (host, certificate) =>
  isIP(host) && certificate.subject?.CN === host && !certificate.subjectaltname?.includes("IP Address:")
    ? undefined
    : checkServerIdentity(host, certificate)

function tlsOf(mode: string, parameters: TlsDefaults["parameters"] = {}, folder?: string): ConnectionOptions {
  /** libpq goes on without a file that was named and is missing, which would silently drop a check. */
  function read(name: string, usualFile: string): Buffer | undefined {
    const usual = folder && join(folder, usualFile)
    const path = parameters[name] || (usual && existsSync(usual) ? usual : undefined)
    try {
      return path === undefined ? undefined : readFileSync(path)
    } catch (error) {
      throw new Error(`${name} cannot be read (${messageOf(error)})`, { cause: error })
    }
  }
  if (parameters.sslcrldir)
    throw new Error("sslcrldir is not supported. Give the lists in one file, as sslcrl")
  const ca = parameters.sslrootcert === "system" ? undefined : read("sslrootcert", "root.crt")
  if (ca && !ca.includes("-----BEGIN")) throw new Error("sslrootcert holds no certificate in PEM")
  const cert = parameters.sslcertmode === "disable" ? undefined : read("sslcert", "postgresql.crt")
  const key = cert && read("sslkey", "postgresql.key")
  if (cert && !key) throw new Error("sslcert needs its private key, as sslkey")
  const version = (name: string) =>
    (parameters[name]?.replace(/^tls/i, "TLS") || undefined) as SecureVersion | undefined
  const secureContext = createSecureContext({
    ca,
    cert,
    key,
    crl:
      ca &&
      read("sslcrl", "root.crl")
        ?.toString()
        .match(/-----BEGIN[^]*?-----END[^\n]*/g)
        ?.slice(),
    passphrase: parameters.sslpassword,
    minVersion: version("ssl_min_protocol_version"),
    maxVersion: version("ssl_max_protocol_version"),
  })
  // Anyone can get a certificate from a public authority, so with those the name always counts.
  const checksName = mode === "verify-full" || (mode === "verify-ca" && !ca)
  return {
    secureContext,
    rejectUnauthorized: ca !== undefined || checksName,
    checkServerIdentity: checksName ? checkName : () => undefined,
    ...(parameters.sslsni === "0" && { servername: undefined }),
  }
}

/** The way to try first, and the one to fall back on. Throws an error that says what is wrong. */
export function encryptionsFor(url: URL, defaults: TlsDefaults = {}): readonly [Encryption, Encryption?] {
  const parameters = parametersOf(url, defaults)
  const trustsSystem = parameters.sslrootcert === "system"
  const mode = parameters.sslmode || (trustsSystem ? "verify-full" : "prefer")
  if (!MODES.includes(mode)) throw new Error(`sslmode must be one of ${MODES.join(", ")}`)
  if (trustsSystem && mode !== "verify-full") throw new Error("sslrootcert=system needs sslmode=verify-full")
  const isSocket = /^(\/|%2f)/i.test(url.searchParams.get("host") ?? url.hostname)
  if (mode === "disable" || isSocket) return [false]
  const tls = tlsOf(mode, parameters, defaults.folder)
  if (mode === "allow") return [false, tls]
  return mode === "prefer" ? [tls, false] : [tls]
}
