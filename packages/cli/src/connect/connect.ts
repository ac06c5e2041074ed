import { join } from "node:path"
import { configFolder, writePrivateFile } from "../credentials/files.ts"
import { UsageError } from "../UsageError.ts"
import { type Client, clients, type Machine } from "./clients.ts"
import { editConfig } from "./ConfigFile.ts"
import { json } from "./json.ts"
import { secretFiles } from "./secretFiles.ts"
import { type Server, withServer } from "./Server.ts"
import { surroundingsFor } from "./surroundings.ts"
import { toml } from "./toml.ts"

export interface ConnectOptions {
  readonly client: string
  readonly name?: string | undefined
  readonly print: boolean
  readonly yes?: boolean | undefined
  /** Node, and its arguments from the bin on. Every path is absolute. */
  readonly entry: { readonly command: string; readonly args: ReadonlyArray<string> }
  /** The names of the secret variables that the server needs. */
  readonly variables: ReadonlyArray<string>
}

export interface ConnectIo extends Machine {
  readonly print: (line: string) => void
  /** Asks a question and gives the line typed. Absent without a terminal. */
  readonly ask?: ((question: string) => Promise<string>) | undefined
}

/** A shorter value could stand in an argument by chance. */
const SHORTEST_RECOGNISED_SECRET = 8

/** Adds the server to a client's configuration, or brings its entry up to date. */
export const connect = async (options: ConnectOptions, io: ConnectIo): Promise<void> => {
  const known = clients.get(options.client)
  if (!known)
    throw new UsageError(
      `Unknown client ${JSON.stringify(options.client)}. Choose one of: ${[...clients.keys()].join(", ")}.`,
    )
  const isMangled = known.expandsTwice && options.variables.some((name) => io.env[name]?.includes("$"))
  const client: Client = isMangled ? { ...known, secrets: { by: "file" } } : known
  const requested = { ...checkedServer(options, io.env), surroundings: surroundingsFor(client, io.env) }
  const { args, files } =
    client.secrets.by === "file"
      ? secretFiles(requested, join(configFolder(io.env, io.home), "clients", options.client))
      : { args: requested.args, files: [] }
  const server = { ...requested, args }
  const format = client.syntax === "toml" ? toml(client.serversKey) : json
  // Built from an empty configuration, since the real file may hold secrets, even in an earlier entry of ours.
  const preview = format.edit("", withServer({}, client, server)).trimEnd()
  if (options.print) return io.print(preview)

  const path = client.file(io)
  const secrets = files.map((file) => ({ path: file.path, text: file.text(io.env) }))
  const edit = await editConfig(path, format, (config) => withServer(config, client, server))
  io.print(edit.changes ? `Setting "${server.name}" in ${path}:\n\n${preview}\n` : `${path} is up to date.`)
  for (const secret of secrets) io.print(`The secret goes in ${secret.path}, which only you can read.`)
  if (!edit.changes && secrets.length === 0) return
  if (io.ask && !options.yes && !/^(y|yes)?$/i.test((await io.ask("Write this? [Y/n] ")).trim()))
    return io.print("Nothing was written.")

  await edit.save()
  for (const secret of secrets) await writePrivateFile(secret.path, secret.text)
  io.print(`Saved. ${nextStep(client, server)}`)
}

const checkedServer = (
  { name = "countersign", entry, variables }: ConnectOptions,
  env: NodeJS.ProcessEnv,
): Omit<Server, "surroundings"> => {
  if (!/^[a-z0-9][\w-]{0,63}$/i.test(name))
    throw new UsageError(
      "--name takes up to 64 letters, digits, - and _, and starts with a letter or a digit.",
    )
  const secrets = variables
    .map((variable) => env[variable] ?? "")
    .filter((value) => value.length >= SHORTEST_RECOGNISED_SECRET)
  const holdsSecret = (arg: string) =>
    secrets.some((secret) => arg.includes(secret)) || /^(--[\w-]+=)?\w+:\/\/[^/?#\s]+@/.test(arg)
  if (entry.args.some(holdsSecret))
    throw new UsageError(
      "A flag holds a credential, which would be saved in the client's file. Pass it only in a variable, such as COUNTERSIGN_TOKEN.",
    )
  return { name, ...entry, variables }
}

const nextStep = ({ title, secrets }: Client, { variables }: Server) => {
  if (variables.length === 0 || secrets.by === "file") return `Restart ${title}.`
  const names = variables.join(" and ")
  return secrets.by === "input"
    ? `${title} asks for ${names} when it first starts the server.`
    : `Restart ${title} with ${names} in its environment.`
}
