// Loaded first in every measured process. It reports what the process has used, when asked and at exit.
import { existsSync, readFileSync, writeSync } from "node:fs"

const STATUS = "/proc/self/status"
const REPORT_FD = 3

/** On Linux `maxRSS` starts at the size of the parent, which here holds every generated answer. */
const peakKb = () =>
  existsSync(STATUS)
    ? Number(/VmHWM:\s*(\d+)/.exec(readFileSync(STATUS, "utf8"))[1])
    : process.resourceUsage().maxRSS

function report() {
  const { user, system } = process.cpuUsage()
  writeSync(REPORT_FD, `${JSON.stringify({ cpuMs: (user + system) / 1000, peakMb: peakKb() / 1024 })}\n`)
}

process
  .on("message", report)
  .on("exit", report)
  .on("disconnect", () => process.exit())
process.channel.unref()
