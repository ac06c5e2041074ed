import { range } from "../inputs.js"

/** The body of a script, which is more often costly than sensible. */
export function script(random, { answers, scale }) {
  const count = random.size(10_000_000 * scale)
  const { name } = random.pick(answers.filter(({ bytes }) => bytes <= count * 10 || bytes <= 1000))
  const read = `api.get_answer({ path: { name: "${name}" } })`
  const writes = 1 + random.size(999 * scale)
  const member = random.pick(['"some words"', "{ n }", "[n, n]"])
  const body = `Array.from({ length: ${Math.floor(Math.min(count, 600_000) / writes)} }, (_, n) => (${member}))`
  const statement = () =>
    random.pick([
      `value = await ${read}`,
      `value = await Promise.all(Array.from({ length: ${random.size(40)} }, () => ${read}))`,
      `value = Array.from({ length: ${count} }, (_, n) => ({ n }))`,
      `value = "ab".repeat(${count})`,
      `for (let n = 0; n < ${random.size(30)}; n++) value = [value, value]`,
      `for (let n = 0; n < ${random.size(10_000)}; n++) value = { value }`,
      `for (let n = 0; n < ${random.size(2000)}; n++) await api.send_hard7({ body: "Secret12" + n })`,
      `for (let n = 0; n < ${writes}; n++) await api.put_thing({ path: { name: "new." + n }, body: ${body} })`,
      `for (let n = 0; n < ${random.size(20_000)}; n++) api.${random.pick(["nothing", "get_answer"])}({ path: { name: "list-1000" } }).catch(() => {})`,
      `value = Array(${random.size(12_000)}).fill((await api.send_hard7({ body: "Secret123" })).id)`,
      `await api.put_thing({ path: { name: "new" }, body: value })`,
      `await api[${random.pick(["String", "JSON.stringify"])}(value)]()`,
      `await api.send_hard4({ body: value })`,
      `console.log(value)`,
      `value = (function deeper(n) { return n && deeper(n - 1) + 1 })(${count})`,
    ])
  return ["let value = 1", ...range(1 + random.below(3), statement), "return value"].join("\n")
}
