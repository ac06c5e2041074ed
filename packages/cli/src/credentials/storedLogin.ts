import { hash } from "node:crypto"
import { type Fetch, messageOf, singleFlight } from "@countersign/core"
import { UsageError } from "../UsageError.ts"
import { type CredentialSource, isFresh } from "./CredentialSource.ts"
import { type Login, loginFile } from "./LoginFile.ts"
import { accessTokenOf, clientAt } from "./provider.ts"

const digestOf = (token: string) => hash("sha256", token)

/** What `countersign login` stored for this origin. It follows the file, so a later login or logout applies at once. */
export const storedLogin = (
  origin: string,
  env: NodeJS.ProcessEnv,
  { fetch, api }: { readonly fetch?: Fetch | undefined; readonly api?: string | undefined } = {},
): CredentialSource | undefined => {
  const file = loginFile(origin, env, api)
  if (!file.exists()) return undefined

  let refused = file.readRefused()
  const isUsable = ({ access }: Login) => isFresh(access) && (!refused || refused !== digestOf(access.value))
  const current = () => {
    const login = file.read()
    if (!login) throw new UsageError(`You are signed out of ${file.origin}. Run countersign login.`)
    return login
  }
  // A rotating refresh token works once, and a second use revokes the sign-in: look again under the lock.
  const renew = singleFlight(() =>
    file.locked(async () => {
      const login = current()
      if (isUsable(login)) return login
      const renewed = await refresh(login, file.origin, fetch)
      await file.write(renewed)
      refused = undefined
      return renewed
    }),
  )

  return {
    // A new sign-in may be another person, who must not inherit a pending confirmation.
    get identity() {
      return `login:${file.origin}:${file.read()?.id ?? "signed-out"}`
    },
    async get() {
      const login = current()
      return (isUsable(login) ? login : await renew()).access.value
    },
    rejected(value) {
      // Without a refresh token there is no other value, and one refusal must not end the sign-in.
      const login = file.read()
      if (login?.refreshToken && login.access.value === value) file.writeRefused((refused = digestOf(value)))
    },
  }
}

const refresh = async (login: Login, origin: string, fetch?: Fetch): Promise<Login> => {
  if (!login.refreshToken)
    throw new UsageError(`The sign-in to ${origin} has expired. Run countersign login again.`)
  try {
    const tokens = await clientAt({ metadata: login.server, ...login.client, fetch }).refresh(
      login.refreshToken,
    )
    return {
      ...login,
      access: accessTokenOf(tokens),
      refreshToken: tokens.refreshToken ?? login.refreshToken,
    }
  } catch (error) {
    throw new UsageError(
      `Cannot refresh the sign-in to ${origin}: ${messageOf(error)}. If this persists, run countersign login again.`,
    )
  }
}
