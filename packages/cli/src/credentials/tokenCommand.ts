import { exec } from "node:child_process"
import { createHash } from "node:crypto"
import { decodeJwt } from "jose/jwt/decode"
import { UsageError } from "../UsageError.ts"
import { credentialLine } from "./credentialLine.ts"
import { renewalTime } from "@countersign/oauth"
import { type CredentialSource, renewingSource, type Token } from "./CredentialSource.ts"

const TIMEOUT_SECONDS = 60
const MAX_OUTPUT_MIB = 1

/** The credential that a shell command prints. The command runs again once that has expired or was refused. */
export const tokenCommand = (command: string, env: NodeJS.ProcessEnv): CredentialSource =>
  // The command line may itself hold a secret, so neither the identity nor an error repeats it.
  renewingSource(`command:${createHash("sha256").update(command).digest("hex")}`, async () =>
    tokenIn((await outputOf(command, env)).trim()),
  )

const outputOf = (command: string, env: NodeJS.ProcessEnv) =>
  new Promise<string>((resolve, reject) => {
    const limits = { timeout: TIMEOUT_SECONDS * 1000, maxBuffer: MAX_OUTPUT_MIB * 2 ** 20 }
    const child = exec(
      command,
      { ...limits, env, killSignal: "SIGKILL", windowsHide: true },
      (error, stdout) => {
        if (!error) return resolve(stdout)
        const failure =
          typeof error.code === "number"
            ? `exited with status ${error.code}`
            : `did not finish within ${TIMEOUT_SECONDS} seconds and ${MAX_OUTPUT_MIB} MiB of output`
        reject(new UsageError(`The --token-command ${failure}. Run it in a terminal to see why.`))
      },
    )
    child.stdin?.end()
  })

const tokenIn = (output: string): Token => {
  const { token, expirationTimestamp } = output.startsWith("{") ? execCredential(output) : { token: output }
  const value = credentialLine(token, "The output of --token-command")
  const expiresAt = Date.parse(expirationTimestamp ?? "") || jwtExpiry(value)
  return { value, renewAt: expiresAt && renewalTime(expiresAt) }
}

const execCredential = (json: string): { token: string; expirationTimestamp?: string } => {
  try {
    const { status } = JSON.parse(json)
    if (typeof status.token === "string") return status
  } catch {
    // The parser's message would quote the output.
  }
  throw new UsageError(
    "The --token-command printed JSON that is not a Kubernetes ExecCredential with status.token. Make it print the credential alone.",
  )
}

const jwtExpiry = (value: string): number | undefined => {
  try {
    const { exp } = decodeJwt(value.replace(/^Bearer /i, ""))
    return typeof exp === "number" ? exp * 1000 : undefined
  } catch {
    return undefined
  }
}
