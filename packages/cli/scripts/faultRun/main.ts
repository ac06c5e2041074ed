// After a build, on Node 24:
// node packages/cli/scripts/faultRun/main.ts <calls|plans> <local, or PostgreSQL's bin folder> [writes] [seed]
import { faultRun } from "./faultRun.ts"
import { planRun } from "./planRun.ts"

const [what, ledger, writes = "10000", seed = "1"] = process.argv.slice(2)
if (!ledger || (what !== "calls" && what !== "plans"))
  throw new Error(
    "Give calls or plans, and then local or the folder that holds PostgreSQL's initdb and postgres.",
  )
const run = what === "calls" ? faultRun : planRun
const { problems, ...figures } = await run(
  ledger === "local" ? ledger : { postgresBin: ledger },
  Number(seed),
  Number(writes),
)
console.log({ ...figures, seconds: Math.round(process.uptime()), problems: problems.length })
for (const problem of problems.slice(0, 20)) console.error(problem)
process.exitCode = problems.length > 0 ? 1 : 0
