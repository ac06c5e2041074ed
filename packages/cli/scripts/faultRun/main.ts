// After a build, on Node 24: node packages/cli/scripts/faultRun/main.ts <PostgreSQL's bin folder> [confirmations] [seed]
import { faultRun } from "./faultRun.ts"

const [bin, confirmations = "10000", seed = "1"] = process.argv.slice(2)
if (!bin) throw new Error("Name the folder that holds PostgreSQL's initdb and postgres.")
const { problems, ...figures } = await faultRun(bin, Number(seed), Number(confirmations))
console.log({ ...figures, seconds: Math.round(process.uptime()), problems: problems.length })
for (const problem of problems.slice(0, 20)) console.error(problem)
process.exitCode = problems.length > 0 ? 1 : 0
