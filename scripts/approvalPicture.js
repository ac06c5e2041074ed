// Takes the README's picture from the real approval page, with the walk-through's job on the demo hotel.
// After a build: node scripts/approvalPicture.js <path of Chromium>
import { spawn } from "node:child_process"
import { readFileSync } from "node:fs"
import { createInterface } from "node:readline"
import { createCountersignServers } from "countersign"
import { connectClient } from "countersign/testing"
import { chromium } from "playwright-core"
import { parse } from "yaml"

async function addressAndKeyIn(output) {
  let printed = ""
  for await (const line of createInterface(output)) {
    printed += `${line}\n`
    const [baseUrl, credential] = [/http:\/\/[\d.:]+/, /gc_test_\w+/].map((form) => form.exec(printed)?.[0])
    if (baseUrl && credential) return { baseUrl, credential }
  }
  throw new Error("The demo ended before it printed its address and key.")
}

/** Makes the plan and asks for its approval. The page is open for as long as `show` takes. */
async function withApprovalPage({ baseUrl, credential }, show) {
  const { rules } = parse(readFileSync("examples/settings/hotel.yaml", "utf8"))
  let page
  const servers = createCountersignServers({
    openapi: `${baseUrl}/api/v1/openapi.json`,
    baseUrl,
    credential,
    callerName: "front-desk",
    rules: rules.map(({ "dry-run": dryRun, ...rule }) => ({ ...rule, dryRun })),
    confirmations: { level: "approval", openBrowser: (url) => Boolean((page = url)) },
  })
  const { call, close } = await connectClient(servers)
  const code = readFileSync("examples/scripts/burst-pipe.script", "utf8")
  const { plan } = (await call("run_script", { code })).structured
  await call("apply_plan", { plan: plan.id })
  await show(page)
  await close()
  await servers.close()
}

const browser = await chromium.launch({ executablePath: process.argv[2] })
const hotel = spawn(process.execPath, ["packages/cli/bin/countersign.js", "demo", "--serve"])
try {
  await withApprovalPage(await addressAndKeyIn(hotel.stdout), async (url) => {
    const page = await browser.newPage({ viewport: { width: 820, height: 400 }, deviceScaleFactor: 1.5 })
    await page.goto(url)
    await page.screenshot({ path: "docs/images/approval.png", fullPage: true })
  })
} finally {
  hotel.kill()
  await browser.close()
}
