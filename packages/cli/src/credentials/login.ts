import { randomUUID } from "node:crypto"
import { type Fetch, messageOf } from "@countersign/core"
import { type OAuthClient, scopesToStaySignedIn, type Wanted } from "@countersign/oauth"
import { UsageError } from "../UsageError.ts"
import { type LoginFile, loginFile } from "./LoginFile.ts"
import { loopbackRedirect } from "./loopbackRedirect.ts"
import { openBrowser } from "./openBrowser.ts"
import { accessTokenOf, clientAt, type ClientOptions } from "./provider.ts"

export type LoginOptions = ClientOptions &
  Wanted & {
    readonly baseUrl: string
    readonly device: boolean
    /** For a server that wants the redirect URI's port registered. Any free port by default. */
    readonly port?: number | undefined
  }

export interface LoginIo {
  readonly env: NodeJS.ProcessEnv
  /** The name of the API, where the settings have several. */
  readonly api?: string | undefined
  readonly print: (line: string) => void
}

/** Signs the user in, and stores the tokens for the origin of `baseUrl`. */
export const login = async (options: LoginOptions, io: LoginIo): Promise<void> => {
  const file = loginFile(options.baseUrl, io.env, io.api)
  const oauth = clientAt(options)
  const server = await oauth.metadata().catch((error: unknown) => {
    throw new UsageError(`Cannot read the provider's metadata: ${messageOf(error)}. Check --token-issuer.`)
  })
  const client = { clientId: options.clientId, clientSecret: options.clientSecret }
  const wanted = {
    audience: options.audience,
    scopes: [...(options.scopes ?? []), ...scopesToStaySignedIn(server)],
  }
  if (options.device && !server.device_authorization_endpoint)
    throw new UsageError(
      "No device authorization endpoint is known. Pass --token-issuer, or leave out --device.",
    )
  if (!options.device && !server.authorization_endpoint)
    throw new UsageError("No authorization endpoint is known. Pass --token-issuer, or try --device.")

  const grant = options.device ? byDeviceCode(oauth, wanted, io) : byBrowser(oauth, wanted, options.port, io)
  const tokens = await grant.catch((error: unknown) => {
    throw error instanceof UsageError ? error : new UsageError(`The sign-in failed: ${messageOf(error)}.`)
  })
  const access = accessTokenOf(tokens)
  await file.locked(() =>
    file.write({ id: randomUUID(), server, client, access, refreshToken: tokens.refreshToken }),
  )
  io.print(`Signed in to ${file.origin}. The tokens are in ${file.path}.`)
  if (!tokens.refreshToken) io.print("The server gave no refresh token: sign in again when this one expires.")
}

/** Forgets the sign-in for the origin of `baseUrl`, and revokes it where the server offers that. */
export const logout = async (baseUrl: string, io: LoginIo, fetch?: Fetch): Promise<void> => {
  const file = loginFile(baseUrl, io.env, io.api)
  if (!file.exists()) return io.print(`You are not signed in to ${file.origin}.`)
  await file.locked(async () => {
    await revoke(file, fetch).catch((error: unknown) =>
      io.print(`The tokens were not revoked: ${messageOf(error)}`),
    )
    file.remove()
  })
  io.print(`Signed out of ${file.origin}.`)
}

const revoke = async (file: LoginFile, fetch: Fetch | undefined) => {
  const stored = file.read()
  if (stored)
    await clientAt({ metadata: stored.server, ...stored.client, fetch }).revoke(
      stored.refreshToken ?? stored.access.value,
    )
}

const byBrowser = async (oauth: OAuthClient, wanted: Wanted, port: number | undefined, io: LoginIo) => {
  const state = randomUUID()
  const { callback, started: attempt } = await loopbackRedirect({ port, state }, async (redirectUri) => {
    const begun = await oauth.beginSignIn({ ...wanted, redirectUri, state })
    io.print(`Sign in with your browser. If it does not open, go to:\n${begun.url}`)
    void openBrowser(begun.url, io.env)
    return begun.attempt
  })
  return oauth.finishSignIn(callback, attempt)
}

// The server's text must not steer the terminal.
const byDeviceCode = (oauth: OAuthClient, wanted: Wanted, io: LoginIo) =>
  oauth.signInByDevice(wanted, (page, code) =>
    io.print(`On any device, open ${page} and enter the code ${code}`.replace(/\p{Cc}/gu, "")),
  )
