// The hostile caller. It has a thread of its own, so that making a large call does not delay the other caller.
import { setPriority } from "node:os"
import { parentPort, workerData } from "node:worker_threads"
import { GENERATORS } from "./generators.js"
import { post } from "./post.js"
import { makeRandom } from "./Random.js"

const { url, seed, first, last, names, world, endsAt, isTimed } = workerData

// A real caller has a machine of its own. On Linux a priority is one thread's.
if (isTimed && process.platform === "linux") setPriority(19)

for (let index = first; index <= last && Date.now() < endsAt; index++) {
  // Each case has a seed of its own, so that one can be run again alone.
  const random = makeRandom(seed * 1_000_003 + index)
  const generator = random.pick(names)
  const calls = GENERATORS[generator](random, world).map((call) => JSON.stringify(call))
  if (calls.length === 0) continue
  const about = `${calls.length} of ${calls[0].length} bytes: ${calls[0].slice(0, 240)}`
  parentPort.postMessage({ begins: `case ${index} (${generator}), ${about}` })
  const endings = await Promise.all(calls.map((call) => post(url, "hostile", call)))
  parentPort.postMessage({ generator, endings })
}
