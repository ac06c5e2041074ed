import { parseEnv } from "node:util"
import { credentialLine } from "../credentials/credentialLine.ts"
import { UsageError } from "../UsageError.ts"
import { type LocalServer, TOKEN } from "./Server.ts"

export interface SecretFile {
  readonly path: string
  text(env: NodeJS.ProcessEnv): string
}

/**
 * For a client that cannot refer to a secret: the files named after `stem` that hold the server's variables,
 * and the arguments that point to them. The credential has its own flag, and Node's `--env-file` loads the others.
 */
export const secretFiles = (
  server: LocalServer,
  stem: string,
): { args: Array<string>; files: Array<SecretFile> } => {
  const args = [...server.args]
  const files: Array<SecretFile> = []
  if (server.variables.includes(TOKEN)) {
    const path = `${stem}.token`
    args.push("--token-file", path)
    files.push({ path, text: (env) => `${valueOf(TOKEN, env)}\n` })
  }
  const others = server.variables.filter((variable) => variable !== TOKEN)
  if (others.length > 0) {
    const path = `${stem}.env`
    args.unshift(`--env-file=${path}`)
    files.push({ path, text: (env) => others.map((variable) => assignment(variable, env)).join("") })
  }
  return { args, files }
}

const valueOf = (variable: string, env: NodeJS.ProcessEnv) =>
  credentialLine(env[variable] ?? "", `The variable ${variable}`)

/** The syntax has no escapes, only a choice of quotes. */
const assignment = (variable: string, env: NodeJS.ProcessEnv) => {
  const value = valueOf(variable, env)
  const line = ["'", "`", '"', ""]
    .map((quote) => `${variable}=${quote}${value}${quote}\n`)
    .find((candidate) => (parseEnv(candidate) as NodeJS.ProcessEnv)[variable] === value)
  if (!line)
    throw new UsageError(
      `${variable} mixes quotes in a way that an env file cannot hold. Use another secret.`,
    )
  return line
}
