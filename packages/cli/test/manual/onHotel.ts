// Runs the manual's examples on a real hotel, which stands in for the demo on port 3200.
import { dirname } from "node:path"
import type { RunningHotel } from "@countersign/hotel-api"
import { expect } from "vitest"
import { writeFiles } from "../../../openapi/test/support.ts"
import { answer, startWorld } from "../approval/world.ts"
import { countersign, served, stateHome } from "../support.ts"
import { blocksOf, read, wordsOf } from "./pages.ts"

const DEMO_URL = "http://127.0.0.1:3200"

/** The commands share a ledger, as those of one person do. */
const XDG_STATE_HOME = stateHome()

const settingsFile = ({ url }: RunningHotel, yaml: string) =>
  writeFiles({ "countersign.yaml": yaml.replaceAll(DEMO_URL, url) })

/** Runs a command of the manual, with these settings beside those that the guide saves. */
export async function runOnHotel(hotel: RunningHotel, line: string, more = "") {
  const [saved = ""] = blocksOf(read("docs/alone.md"), "yaml")
  const { status, stdout, stderr } = await countersign(wordsOf(line.replaceAll(DEMO_URL, hotel.url)), {
    cwd: dirname(settingsFile(hotel, saved + more)),
    env: { COUNTERSIGN_TOKEN: hotel.credentials.apiKey, XDG_STATE_HOME },
  })
  const printed = (stderr + stdout).replaceAll(hotel.url, DEMO_URL)
  return { status, printed: printed.replace(/\/\S*\/(?=countersign\.yaml)/g, "") }
}

/** Gives each `console` block its command's real output. A block of settings just above it applies. */
export async function withRealOutput(hotel: RunningHotel, page: string): Promise<string> {
  let text = page
  const examples = /(?:^```yaml\n([^`]*)```\n\n)?^```console\n(\$ countersign (.*)\n[^]*?)^```/gm
  for (const [, settings, block = "", line = ""] of page.matchAll(examples)) {
    const { printed } = await runOnHotel(hotel, line, settings)
    text = text.replace(block, () => `$ countersign ${line}\n${printed}`)
  }
  return text
}

const STATE = `const { data } = await api.reservation_rooms_list({})
return data.map(({ version, ...booking }) => booking)`

/** Plays the walk-through as an assistant and its person would, and gives what each step showed. */
export async function playWalkthrough(hotel: RunningHotel): Promise<Record<string, string>> {
  const { BROWSER, opened } = await startWorld()
  const flags = ["--config", settingsFile(hotel, read("examples/settings/hotel.yaml"))]
  const env = { COUNTERSIGN_TOKEN: hotel.credentials.apiKey, XDG_STATE_HOME: stateHome(), BROWSER }
  const [{ call }, asking] = await Promise.all([served(flags, env), served(flags, env, { answer: "cancel" })])
  const state = async () => (await call("run_script", { code: STATE })).structured.result

  async function approve(planned: Awaited<ReturnType<typeof call>>) {
    const plan = (planned.structured.plan as { id: string }).id
    const asked = (await call("apply_plan", { plan })).structured as Record<string, string>
    await answer(await opened(asked.approval_url ?? ""), "approve")
    const apply = () => call("apply_plan", { plan, confirmation_token: asked.confirmation_token })
    return { id: plan, preview: asked.preview ?? "", applied: await apply(), apply }
  }

  const before = await state()
  const planned = await call("run_script", { code: read("examples/scripts/burst-pipe.script") })
  expect(await state()).toEqual(before)
  await asking.call("apply_plan", { plan: (planned.structured.plan as { id: string }).id })
  const job = await approve(planned)
  expect(await state()).toEqual(
    expect.arrayContaining([
      expect.objectContaining({ guest_name: "Guest 01", unit_name: "105" }),
      expect.objectContaining({ guest_name: "Guest 04", unit_name: "203" }),
    ]),
  )
  const repeated = await job.apply()
  const undo = await approve(await call("plan_undo", { id: job.id }))
  expect(await state()).toEqual(before)

  const shown = {
    plan: planned.text,
    question: asking.questions.join(),
    preview: job.preview,
    applied: job.applied.text,
    repeated: repeated.text,
    undo: undo.preview,
  }
  // The plan's id and the name of this machine's user differ from run to run.
  return Object.fromEntries(
    Object.entries(shown).map(([step, text]) => [
      `output:${step}`,
      text.replaceAll(job.id, "5f0c…").replace(/Asked by \S+\./, "Asked by front-desk."),
    ]),
  )
}
