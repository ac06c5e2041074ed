import { randomUUID } from "node:crypto"
import { rm } from "node:fs/promises"
import * as openid from "openid-client"
import { UsageError } from "../UsageError.ts"
import { type LoginFile, loginFile } from "./LoginFile.ts"
import { loopbackRedirect } from "./loopbackRedirect.ts"
import * as oauth from "./oauth.ts"
import { openBrowser } from "./openBrowser.ts"

export type LoginOptions = oauth.AuthorizationServer &
  oauth.OAuthClient & {
    readonly baseUrl: string
    readonly scopes: ReadonlyArray<string>
    readonly device: boolean
    /** For a server that wants the redirect URI's port registered. Any free port by default. */
    readonly port?: number | undefined
  }

export interface LoginIo {
  readonly env: NodeJS.ProcessEnv
  readonly print: (line: string) => void
}

/** Signs the user in, and stores the tokens for the origin of `baseUrl`. */
export const login = async (options: LoginOptions, io: LoginIo): Promise<void> => {
  const file = loginFile(options.baseUrl, io.env)
  const server = await oauth.serverMetadata(options)
  const client = { clientId: options.clientId, clientSecret: options.clientSecret }
  const config = oauth.configure(server, client)
  const scopes = new Set(options.scopes)
  if (server.scopes_supported?.includes("offline_access")) scopes.add("offline_access")

  const grant = options.device ? byDeviceCode(config, scopes, io) : byBrowser(config, scopes, options, io)
  const tokens = await grant.catch((error: unknown) => {
    throw error instanceof UsageError ? error : new UsageError(`The sign-in failed: ${oauth.reason(error)}.`)
  })
  const access = oauth.accessToken(tokens)
  await file.locked(() =>
    file.write({ id: randomUUID(), server, client, access, refreshToken: tokens.refresh_token }),
  )
  io.print(`Signed in to ${file.origin}. The tokens are in ${file.path}.`)
  if (!tokens.refresh_token)
    io.print("The server gave no refresh token: sign in again when this one expires.")
}

/** Forgets the sign-in for the origin of `baseUrl`, and revokes it where the server offers that. */
export const logout = async (baseUrl: string, io: LoginIo): Promise<void> => {
  const file = loginFile(baseUrl, io.env)
  if (!file.exists()) return io.print(`You are not signed in to ${file.origin}.`)
  await file.locked(async () => {
    await revoke(file).catch((error: unknown) =>
      io.print(`The tokens were not revoked: ${oauth.reason(error)}`),
    )
    await rm(file.path, { force: true })
  })
  io.print(`Signed out of ${file.origin}.`)
}

const revoke = async (file: LoginFile) => {
  const stored = file.read()
  if (!stored?.server.revocation_endpoint) return
  const config = oauth.configure(stored.server, stored.client)
  await openid.tokenRevocation(config, stored.refreshToken ?? stored.access.value)
}

const byBrowser = async (
  config: openid.Configuration,
  scopes: Set<string>,
  options: LoginOptions,
  io: LoginIo,
) => {
  if (!config.serverMetadata().authorization_endpoint)
    throw new UsageError("No authorization endpoint is known. Pass --token-issuer, or try --device.")
  const state = openid.randomState()
  const verifier = openid.randomPKCECodeVerifier()
  const callback = await loopbackRedirect({ port: options.port, state }, async (redirectUri) => {
    const { href } = openid.buildAuthorizationUrl(config, {
      ...oauth.scopeParameter(scopes),
      // OpenID Connect Core, section 11: offline access is ignored without this prompt.
      ...(scopes.has("offline_access") && { prompt: "consent" }),
      redirect_uri: redirectUri,
      state,
      code_challenge: await openid.calculatePKCECodeChallenge(verifier),
      code_challenge_method: "S256",
    })
    io.print(`Sign in with your browser. If it does not open, go to:\n${href}`)
    void openBrowser(href, io.env)
  })
  // A document's OAuth scheme names no issuer to compare this with.
  if (!("issuer" in options)) callback.searchParams.delete("iss")
  return openid.authorizationCodeGrant(config, callback, { pkceCodeVerifier: verifier, expectedState: state })
}

const byDeviceCode = async (config: openid.Configuration, scopes: Set<string>, io: LoginIo) => {
  if (!config.serverMetadata().device_authorization_endpoint)
    throw new UsageError(
      "No device authorization endpoint is known. Pass --token-issuer, or leave out --device.",
    )
  const device = await openid.initiateDeviceAuthorization(config, oauth.scopeParameter(scopes))
  const instruction = `On any device, open ${device.verification_uri} and enter the code ${device.user_code}`
  io.print(instruction.replace(/\p{Cc}/gu, "")) // The server's text must not steer the terminal.
  return openid.pollDeviceAuthorizationGrant(config, device)
}
