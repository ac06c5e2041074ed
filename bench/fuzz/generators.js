// A generator gives the calls to make at once, each as `{ name, arguments }`. To fuzz something more, add one here.
import { items, KB, MB, range } from "../inputs.js"
import { READS } from "./document.js"
import { expression } from "./expressions.js"
import { script } from "./scripts.js"
import { valueFor } from "./values.js"

const LARGEST_BODY = 3.9 * MB

const reading = (random, name, options) => ({
  name: random.pick(READS),
  arguments: { path: { name }, ...options },
})

function sending(random, { document, scale }, bodies) {
  const { tool, name } = random.pick(bodies)
  const { schemas } = document.components
  const bytes = random.size(LARGEST_BODY * scale)
  const body = valueFor(schemas[name], { random, schemas, bytes, slips: random.pick([0, 0, 0.01, 0.2]) })
  return [{ name: tool, arguments: { body } }]
}

/** As many of the smallest values as a request holds, whatever the schema asks for. */
function flood(random, scale) {
  const member = random.pick([{}, [], 0, "", null, [[[]]], { a: 1 }, 1e300, "1"])
  const count = random.size((LARGEST_BODY * scale) / (JSON.stringify(member).length + 1))
  return random.chance(0.7)
    ? range(count, () => member)
    : Object.fromEntries(range(count / 5, (n) => [`k${n}`, member]))
}

export const GENERATORS = {
  "hard-schemas": (random, world) => sending(random, world, world.bodies.hard),
  "real-schemas": (random, world) =>
    world.bodies.real.length > 0 ? sending(random, world, world.bodies.real) : [],
  floods(random, { bodies, scale }) {
    const body = flood(random, scale)
    return [{ name: random.pick(bodies.hard).tool, arguments: { body } }]
  },
  /** Each is previewed against any of the answers, and then confirmed. */
  writes(random, { answers, scale }) {
    const bytes = random.size(LARGEST_BODY * scale)
    const body = random.pick([
      () => ({ id: "other" }),
      () => flood(random, scale),
      () => ({ items: items(bytes).filter(() => random.chance(0.9)) }),
      () => ({ content: "a line of a file\n".repeat(bytes / 20) }),
    ])()
    const [name, path] = [
      random.pick(["put_thing", "patch_thing", "delete_thing"]),
      { name: random.pick(answers).name },
    ]
    return [{ name, arguments: name === "delete_thing" ? { path } : { path, body } }]
  },
  /** Each step has a target of its own, and all of them together hold little more than the largest answer. */
  plans(random, { answers, scale }) {
    const { name, bytes } = random.pick(answers)
    const step = (n) => ({
      name: "patch_thing",
      arguments: { path: { name: `${name}.${n}` }, body: { id: n } },
    })
    const steps = range(1 + random.size(Math.min(999 * scale, (20 * MB) / bytes)), step)
    return [{ name: "apply_plan", arguments: { steps } }]
  },
  select(random, { answers }) {
    const small = answers.filter(({ bytes }) => bytes <= 200 * KB)
    const { name } = random.pick(random.chance(0.9) ? small : answers)
    return [reading(random, name, { select: expression(random) })]
  },
  scripts: (random, world) => [{ name: "run_script", arguments: { code: script(random, world) } }],
  /** Each page is the same answer, with a link to another. */
  pages(random, { answers, scale }) {
    const { name } = random.pick(answers)
    const call = reading(random, name, { pages: 1 + random.size(49 * scale) })
    return range(random.chance(0.1) ? 8 : 1, () => call)
  },
  answers(random, { answers }) {
    const { name } = random.pick(answers)
    return range(random.chance(0.05) ? 40 : 1, () => reading(random, name))
  },
}
