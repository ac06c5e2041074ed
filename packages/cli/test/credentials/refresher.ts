// One assistant's process: on a message from the test, its token is refused and it reports the next one.
import { storedLogin } from "../../src/credentials/storedLogin.ts"

const source = storedLogin(process.argv[2] ?? "", process.env)
const first = (await source?.get()) ?? ""
await new Promise((resolve) => process.once("message", resolve).send?.(first))
source?.rejected(first)
process.send?.(await source?.get())
