import type { CountersignOptions } from "@countersign/library"
import { isSecureUrl } from "@countersign/oauth"
import { UsageError } from "../UsageError.ts"
import type { Client } from "./clients.ts"
import { mayVanish } from "./lastingPath.ts"
import { type SecretFile, secretFiles } from "./secretFiles.ts"
import { type Entry, localEntry, type LocalServer, remoteEntry, TOKEN } from "./Server.ts"
import { surroundingsFor } from "./surroundings.ts"
import { whoConfirmsLocally, whoConfirmsRemotely } from "./whoConfirms.ts"

/** All that one client needs for one server. */
export interface Setup {
  readonly entry: Entry
  readonly files: ReadonlyArray<SecretFile>
  /** What the user is told at the end. */
  readonly advice: ReadonlyArray<string>
}

export interface LocalOptions extends LocalServer {
  /** As the server will have them. */
  readonly options: Pick<CountersignOptions, "confirmations" | "rules">
}

const OTHER_CREDENTIALS = ["--token-file", "--token-command", "--client-id"]

/** A shorter value could stand in an argument by chance. */
const SHORTEST_RECOGNISED_SECRET = 8

function refuseCredentials(
  texts: ReadonlyArray<string>,
  variables: ReadonlyArray<string>,
  env: NodeJS.ProcessEnv,
) {
  const secrets = variables
    .map((variable) => env[variable] ?? "")
    .filter((value) => value.length >= SHORTEST_RECOGNISED_SECRET)
  const holdsSecret = (text: string) =>
    secrets.some((secret) => text.includes(secret)) || /^(--[\w-]+=)?\w+:\/\/[^/?#\s]+@/.test(text)
  if (texts.some(holdsSecret))
    throw new UsageError(
      `A flag holds a credential, which would be saved in the client's file. Pass it only in a variable, such as ${TOKEN}.`,
    )
}

const isMangled = ({ expandsTwice }: Client, secret = "") => expandsTwice === true && secret.includes("$")

const needs = ({ title }: Client, variables: ReadonlyArray<string>) =>
  `${title} must have ${variables.join(" and ")} in its environment, so start it from a shell such as this one.`

/** Any files for secrets are named after `stem`. */
export function localSetup(known: Client, stem: string, given: LocalOptions, env: NodeJS.ProcessEnv): Setup {
  refuseCredentials(given.args, given.variables, env)
  const byFile = known.secrets.by === "file" || given.variables.some((name) => isMangled(known, env[name]))
  const client: Client = byFile ? { ...known, secrets: { by: "file" } } : known
  // A file can hold only a credential that is set now, and the API may need none.
  const lacksToken = given.variables.includes(TOKEN) && !env[TOKEN]
  const required = given.variables.filter((name) => !(lacksToken && name === TOKEN))
  const { args, files } = byFile
    ? secretFiles({ ...given, variables: required }, stem)
    : { args: given.args, files: [] }
  // A client that passes its own variables on would give the server a second credential, which that refuses.
  const hidesToken = env[TOKEN] && args.some((arg) => OTHER_CREDENTIALS.includes(arg))
  const settings = { ...given.settings, ...(hidesToken && { [TOKEN]: "" }) }
  const fragile = [given.command, given.args[0] ?? ""].filter(mayVanish)
  return {
    entry: localEntry(client, { ...given, args, settings }, surroundingsFor(client, env)),
    files,
    advice: [
      ...(!byFile && required.length > 0 ? [needs(client, required)] : []),
      ...(lacksToken
        ? [
            `If the API needs a credential, set ${TOKEN} ${byFile ? "and run connect again" : "before you start it"}.`,
          ]
        : []),
      ...fragile.map((path) => `An upgrade or a clean-up may remove ${path}. Run connect again then.`),
      whoConfirmsLocally(client, given.options),
    ],
  }
}

/** The key is the credential that is set now. Without one, the client signs in. */
export function remoteSetup(client: Client, name: string, url: string, env: NodeJS.ProcessEnv): Setup {
  const { title, remote } = client
  refuseCredentials([url], [TOKEN], env)
  if (!isSecureUrl(url))
    throw new UsageError(
      "--url takes an https URL, or an http one on this machine, since credentials go there.",
    )
  if ("instead" in remote) throw new UsageError(`${title}'s file takes no URL. ${remote.instead}`)
  const { href, origin } = new URL(url)
  const key = env[TOKEN]
  if (key && (!remote.bearer || isMangled(client, key)))
    throw new UsageError(
      remote.bearer
        ? `${title} would drop part of ${TOKEN}, since it takes a $ in it for a variable. Use a key without one.`
        : `${title} cannot take a key from a variable. Unset ${TOKEN}, run connect again, and give it the key as a header in its own settings.`,
    )
  return {
    entry: remoteEntry(client, href, key ? remote.bearer?.(TOKEN) : undefined),
    files: [],
    advice: [
      key
        ? `${needs(client, [TOKEN])} That key goes to ${origin}. To sign in there instead, unset it and run connect again.`
        : `If the server has you sign in, ${remote.signIn(name)}. If it takes a key, set ${TOKEN} and run connect again.`,
      whoConfirmsRemotely(client),
    ],
  }
}
