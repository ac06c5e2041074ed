// A generator gives the calls to make at once, each as `{ name, arguments }`. To fuzz something more, add one here.
import { items, KB, MB, range } from "../inputs.js"
import { ENCODED, READS, STYLED } from "./document.js"
import { expression } from "./expressions.js"
import { script } from "./scripts.js"
import { heldAt, SHARES, THINGS } from "./things.js"
import { valueFor } from "./values.js"

const LARGEST_BODY = 3.9 * MB
const EDITORS = ["put_thing", "patch_thing", "put_rehearsed", "patch_strategic"]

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

/** A flood, or what is costly once it is escaped, parsed or repeated for each item. */
function burden(random, scale) {
  const length = random.size(LARGEST_BODY * scale)
  return random.pick([
    () => flood(random, scale),
    () => JSON.stringify(flood(random, 0.6 * scale)),
    () => random.pick(["é ", "<", "!", "%", "name=", "_method=a&"]).repeat(length / 10 + 1),
    () => ({ ["k".repeat(length / 2)]: range(random.size(length / 4), () => 1) }),
  ])()
}

const ANYWHERE = { name: "new.1" }
const GROUPS = { query: "query", header: "headers", cookie: "cookies" }
const BUILT_IN = {
  search_operations: "query",
  describe_operation: "part",
  call_read: "arguments",
  confirmation_status: "id",
  plan_undo: "id",
  apply_plan: "steps",
}

/** A call with the value in any place but a JSON body that a schema checks. */
function callWith(random, value) {
  const body = random.chance(0.5) ? value : { value }
  const parameter = random.pick(STYLED)
  const [builtIn, argument] = random.pick(Object.entries(BUILT_IN))
  const file = { base64: Buffer.from(String(value).slice(0, 2.5 * MB)).toString("base64") }
  return random.pick([
    { name: random.pick([...Object.keys(ENCODED), "put_judged"]), arguments: { path: ANYWHERE, body } },
    {
      name: "put_bytes",
      arguments: {
        path: ANYWHERE,
        body: { ...file, content_type: random.pick([...Object.values(ENCODED), "application/json"]) },
      },
    },
    {
      name: "get_styled",
      arguments: { path: ANYWHERE, [GROUPS[parameter.in]]: { [parameter.name]: value } },
    },
    { name: "delete_thing", arguments: { path: { name: value } } },
    { name: "get_styled", arguments: body },
    { name: "get_styled", arguments: { path: ANYWHERE }, _meta: body },
    {
      name: builtIn,
      arguments: { ...(argument.match(/part|arguments/) && { name: "get_styled" }), [argument]: value },
    },
    {
      name: "apply_plan",
      arguments: { steps: [{ name: "put_thing", arguments: { path: ANYWHERE, body } }] },
    },
  ])
}

export const GENERATORS = {
  "hard-schemas": (random, world) => sending(random, world, world.bodies.hard),
  "real-schemas": (random, world) =>
    world.bodies.real.length > 0 ? sending(random, world, world.bodies.real) : [],
  floods(random, { bodies, scale }) {
    const body = flood(random, scale)
    return [{ name: random.pick(bodies.hard).tool, arguments: { body } }]
  },
  places: (random, { scale }) => [callWith(random, burden(random, scale))],
  /** Up to 200 at once of one call. Most are too small to pause, and the others together fill the heap. */
  crowds(random, world) {
    const scale = world.scale * random.pick([0.004, 0.004, 0.004, 0.06])
    const small = { ...world, scale, answers: world.answers.filter(({ bytes }) => bytes <= KB) }
    const [call] = GENERATORS[random.pick(["hard-schemas", "floods", "places", "select"])](random, small)
    return range(1 + random.size(200 * world.scale), () => call)
  },
  /** Each is previewed against any of the answers, and then confirmed and undone. */
  writes(random, { answers, scale }) {
    const bytes = random.size(LARGEST_BODY * scale)
    const body = random.pick([
      () => ({ id: "other" }),
      () => flood(random, scale),
      () => ({ items: items(bytes).filter(() => random.chance(0.9)) }),
      () => ({ content: "a line of a file\n".repeat(bytes / 20) }),
    ])()
    const [name, path] = [
      random.pick([...EDITORS, "delete_thing", "delete_items"]),
      { name: random.pick(answers).name },
    ]
    return [{ name, arguments: name.startsWith("delete") ? { path } : { path, body } }]
  },
  /** Each changes few or many values of a target that is small enough to compare. */
  edits(random, { scale }) {
    const [kind, size] = [random.pick(Object.keys(THINGS)), random.below(SHARES.length)]
    const [share, every] = [SHARES[size] * scale, random.pick([1, 3, 100, 100_000])]
    const path = { name: `${kind}-${size}.${random.below(1e9)}` }
    if (random.chance(0.8)) {
      const body = THINGS[kind](share, (n) => (n % every === 0 ? `sent ${n}` : heldAt(n)))
      return [{ name: random.pick(EDITORS), arguments: { path, body } }]
    }
    const op = random.pick(["add", "remove", "copy", "test"])
    const body = range(random.size(9000 * share), (n) => ({ op, from: "/id", path: "/items/0", value: n }))
    return [{ name: "patch_pointed", arguments: { path, body } }]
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
