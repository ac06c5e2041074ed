import { UsageError } from "../UsageError.ts"

/** The credential in `text`, without the BOM and the white space around it. `where` names the text in errors. */
export const credentialLine = (text: string, where: string): string => {
  const line = text.trim()
  if (line === "") throw new UsageError(`${where} is empty. It must be the credential.`)
  if (/[\p{Cc}\uFFFD]/u.test(line))
    throw new UsageError(`${where} must be the credential alone, as one line of UTF-8 text.`)
  return line
}
