import { createHash } from "node:crypto"
import { join } from "node:path"
import { configFolder, writePrivateFile } from "../credentials/files.ts"
import { UsageError } from "../UsageError.ts"
import { type Client, clients, type Machine } from "./clients.ts"
import { editConfig } from "./ConfigFile.ts"
import { json } from "./json.ts"
import { type LocalOptions, localSetup, remoteSetup } from "./Setup.ts"
import { withEntry } from "./Server.ts"
import { toml } from "./toml.ts"

export interface ConnectOptions {
  readonly client: string
  readonly name?: string | undefined
  readonly print: boolean
  readonly yes?: boolean | undefined
  /** A server for the client to start, or the URL of one that runs elsewhere. */
  readonly server: LocalOptions | string
}

export interface ConnectIo extends Machine {
  readonly print: (line: string) => void
  /** Asks a question and gives the line typed. Absent without a terminal. */
  readonly ask?: ((question: string) => Promise<string>) | undefined
}

/** Adds the server to a client's configuration, or brings its entry up to date. */
export const connect = async (options: ConnectOptions, io: ConnectIo): Promise<void> => {
  const { name = "countersign", server } = options
  const client = clientNamed(options.client)
  if (!/^[a-z0-9][\w-]{0,63}$/i.test(name))
    throw new UsageError(
      "--name takes up to 64 letters, digits, - and _, and starts with a letter or a digit.",
    )
  // Two folders may give one name to different APIs, and neither must get the other's secret.
  const owner = client.isPerFolder ? createHash("sha256").update(io.cwd).digest("hex").slice(0, 12) : ""
  const stem = join(configFolder(io.env, io.home), "clients", options.client, owner, name)
  const { entry, files, advice } =
    typeof server === "string"
      ? remoteSetup(client, name, server, io.env)
      : localSetup(client, stem, server, io.env)
  const format = client.syntax === "toml" ? toml(client.serversKey) : json
  // Built from an empty configuration, since the real file may hold secrets, even in an earlier entry of ours.
  const preview = format.edit("", withEntry({}, client, name, entry)).trimEnd()
  if (options.print) return io.print(preview)

  const path = client.file(io)
  const secrets = files.map((file) => ({ path: file.path, text: file.text(io.env) }))
  const edit = await editConfig(path, format, (config) => withEntry(config, client, name, entry))
  io.print(edit.changes ? `Setting "${name}" in ${path}:\n\n${preview}\n` : `${path} is up to date.`)
  for (const secret of secrets) io.print(`The secret goes in ${secret.path}, which only you can read.`)
  if (edit.changes || secrets.length > 0) {
    if (io.ask && !options.yes && !/^(y|yes)?$/i.test((await io.ask("Write this? [Y/n] ")).trim()))
      return io.print("Nothing was written.")
    await edit.save()
    for (const secret of secrets) await writePrivateFile(secret.path, secret.text)
    io.print("Saved.")
  }
  io.print(["", client.trust(name), ...advice].join("\n"))
}

function clientNamed(name: string): Client {
  const client = clients.get(name)
  if (client) return client
  throw new UsageError(
    `Unknown client ${JSON.stringify(name)}. Choose one of: ${[...clients.keys()].join(", ")}.`,
  )
}
