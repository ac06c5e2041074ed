import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import type { ClientIdentity, ProviderMetadata } from "@countersign/oauth"
import { UsageError } from "../UsageError.ts"
import type { Token } from "./CredentialSource.ts"
import { changingFile, configFolder, makePrivateFolder, writePrivateFile } from "./files.ts"

export interface Login {
  /** Random for each sign-in, and kept by a refresh. */
  readonly id: string
  readonly server: ProviderMetadata
  readonly client: ClientIdentity
  readonly access: Token
  readonly refreshToken?: string | undefined
}

/** The sign-in stored for one API origin, shared by all of the user's processes. */
export interface LoginFile {
  readonly origin: string
  readonly path: string
  exists(): boolean
  read(): Login | undefined
  write(login: Login): Promise<void>
  remove(): void
  /** A digest of the access token that the API last refused, until the next `write`. */
  readRefused(): string | undefined
  /** It is done at once and takes no lock, since a command may end straight after. */
  writeRefused(digest: string): void
  /** Runs `work` while no other process does. Every change to the file goes through here. */
  locked<A>(work: () => Promise<A>): Promise<A>
}

/** Waits longer than a dead holder's lock takes to go stale, and than a live holder's request may take. */
const LOCKING = { stale: 10_000, retries: { retries: 400, factor: 1, minTimeout: 100 } }

/** Whether this user has ever signed in, to any API. */
export const hasLogins = (env: NodeJS.ProcessEnv): boolean => existsSync(join(configFolder(env), "logins"))

/** Several APIs of one server may share an origin, so each of those has a sign-in under its own name. */
export const loginFile = (baseUrl: string, env: NodeJS.ProcessEnv, api?: string): LoginFile => {
  const origin = URL.parse(baseUrl)?.origin
  if (!origin?.startsWith("http")) throw new UsageError("--base-url must be an http or https URL.")
  const path = join(configFolder(env), "logins", `${encodeURIComponent(origin)}${api ? `@${api}` : ""}.json`)
  const open = () => changingFile(path, (text) => parseLogin(text, path))
  let read = open()
  const refusedPath = `${path}.refused`
  return {
    origin,
    path,
    exists: () => existsSync(path),
    read: () => read(),
    async write(login) {
      await writePrivateFile(path, JSON.stringify(login))
      rmSync(refusedPath, { force: true })
    },
    remove() {
      for (const file of [path, refusedPath]) rmSync(file, { force: true })
    },
    readRefused() {
      try {
        return readFileSync(refusedPath, "utf8")
      } catch {
        return undefined
      }
    },
    writeRefused(digest) {
      try {
        writeFileSync(refusedPath, digest, { mode: 0o600 })
      } catch {} // Where nothing can be written, no token can be renewed either.
    },
    async locked(work) {
      const { lock } = await import("proper-lockfile")
      await makePrivateFolder(dirname(path))
      // A lock lost while the laptop slept must not end the process, nor discard tokens that were just rotated.
      const release = await lock(path, { ...LOCKING, realpath: false, onCompromised: () => {} })
      read = open()
      try {
        return await work()
      } finally {
        await release().catch(() => {})
      }
    },
  }
}

const parseLogin = (text: string, path: string): Login => {
  try {
    const login: Login = JSON.parse(text)
    if (login.id && login.server.issuer && login.client.clientId && login.access.value) return login
  } catch {
    // The parser's message would quote the tokens.
  }
  throw new UsageError(`The stored sign-in ${path} is damaged. Run countersign login again.`)
}
