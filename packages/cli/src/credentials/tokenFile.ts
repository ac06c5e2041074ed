import { UsageError } from "../UsageError.ts"
import { credentialLine } from "./credentialLine.ts"
import type { CredentialSource } from "./CredentialSource.ts"
import { changingFile } from "./files.ts"

/** The credential in a file, read again when the file changes. */
export const tokenFile = (path: string): CredentialSource => {
  const open = () => changingFile(path, (text) => credentialLine(text, `The token file ${path}`))
  let read = open()
  return {
    identity: `file:${path}`,
    async get() {
      try {
        const value = read()
        if (value !== undefined) return value
      } catch (error) {
        if (error instanceof UsageError) throw error
        throw new UsageError(`Cannot read the token file ${path}. ${String(error)}`)
      }
      throw new UsageError(`The token file ${path} does not exist. Check --token-file.`)
    },
    rejected() {
      read = open()
    },
  }
}
