// A thread that runs one script at a time, each in a new QuickJS VM.
import { readFileSync } from "node:fs"
import { parentPort } from "node:worker_threads"
import type { Link } from "@countersign/core"
import { type JSValueHandle, QuickJS } from "quickjs-wasi"
import { transform } from "sucrase"
import { inMb, LIMITS } from "../limits.ts"
import { guest, type Host } from "./guest.ts"
import { type Ending, type FromWorker, MISPRINTED, type ToWorker } from "./messages.ts"
import { makeTally } from "./Tally.ts"

// Only the DOM's types declare these, which the rest of the project must not see.
declare global {
  type BufferSource = ArrayBufferView | ArrayBuffer
  namespace WebAssembly {
    interface Module {
      readonly [Symbol.toStringTag]: "WebAssembly.Module"
    }
    function compile(bytes: BufferSource): Promise<Module>
  }
}

const SCRIPT = "script"
/** A VM's memory goes only when it is collected, so a thread whose VM grew beyond this is ended. */
const REUSABLE_BYTES = 32 * 1024 * 1024

const post = (message: FromWorker) => parentPort?.postMessage(message)
const wasm = WebAssembly.compile(readFileSync(new URL("quickjs.wasm", import.meta.url)))

function failure(message: string, stack: string): Ending {
  const line = new RegExp(`\\b${SCRIPT}:(\\d+)`).exec(stack)?.[1]
  return { kind: "failed", message: message.slice(0, 10_000), line: line ? Number(line) : undefined }
}

/** The code as a function without its types. Each line keeps its number. */
function compiled(code: string): string | Ending {
  try {
    return transform(`(async function () {${code}\n})`, {
      transforms: ["typescript"],
      disableESTransforms: true,
    }).code
  } catch (error) {
    const { message, loc } = error as Error & { readonly loc?: { readonly line: number } }
    const hint = /^\s*(import|export)\b|^\s*```/m.test(code)
      ? " Give only the body of a function: no import, export or fence."
      : ""
    return {
      kind: "failed",
      message: `SyntaxError: ${message.replace(/ \(\d+:\d+\)$/, "")}.${hint}`,
      line: loc?.line,
    }
  }
}

const OUT_OF_MEMORY = failure(
  `It needs over ${inMb(LIMITS.memoryBytes)} of memory, which is the limit. Use select to read less.`,
  "",
)

const LONGEST_NAME = 200

const isPath = (path: unknown): boolean =>
  Array.isArray(path) && path.every((step) => typeof step === "string" || typeof step === "number")

const isReference = (one: Partial<Link> | null): boolean => Number.isInteger(one?.step) && isPath(one?.field)
const isLink = (one: Partial<Link> | null): boolean => isReference(one) && isPath(one?.at)

function listsOnly(fits: typeof isLink, text: string): boolean {
  const list: unknown = JSON.parse(text)
  return Array.isArray(list) && list.every(fits)
}

type Answering = (answer: Exclude<ToWorker, { kind: "run" }>) => void

async function run(source: string): Promise<Answering> {
  let ending: Ending | undefined
  let [unanswered, logged, computedMs, enteredAt] = [0, 0, 0, 0]
  const [tally, unhandled] = [makeTally(), new Map<number, Ending>()]
  /** By call, the pieces of its body that have come ahead. */
  const begun = new Map<number, string>()
  const isOverTime = () => computedMs + performance.now() - enteredAt > LIMITS.computingSeconds * 1000

  const vm = await QuickJS.create({
    wasm: await wasm,
    memoryLimit: LIMITS.memoryBytes,
    timezoneOffset: 0,
    interruptHandler: () => ending !== undefined || isOverTime(),
    onUnhandledRejection(promise, reason, isHandled) {
      if (isHandled) return void unhandled.delete(promise.identity)
      const stack = reason.isError ? reason.getProp("stack").consume(String) : ""
      // The promise is kept alive, since another could take its identity.
      unhandled.set(promise.dup().identity, failure(String(reason), stack))
    },
  })

  /** The server then ends this thread, since a script that makes promises in a loop swallows an interrupt. */
  function endFor(excess: string | undefined, stack: string): void {
    if (!excess) return
    ending = failure(`${excess}, which is the limit.`, stack)
    post({ ...ending, isSpent: true })
  }

  /** QuickJS gives the text `<null>` when it has no memory in which to encode the real one. */
  function textOf(handle: JSValueHandle): string | undefined {
    const text = handle.isUndefined ? undefined : handle.toString()
    if (text === "<null>" && text.length !== handle.length) ending ??= OUT_OF_MEMORY
    return text
  }

  const host: Record<keyof Host, (...texts: Array<string | undefined>) => void> = {
    call(id, name = "", args = "", links = "[]", stack = "") {
      if (!listsOnly(isLink, links)) ending ??= failure(MISPRINTED, stack)
      else endFor(tally.excessOfCall(args, links), stack)
      if (ending) return
      unanswered++
      post({
        kind: "call",
        id: Number(id),
        name: name.slice(0, LONGEST_NAME),
        args,
        links: JSON.parse(links),
      })
    },
    log(text = "") {
      const room = LIMITS.logCharacters - logged
      logged += text.length + 1
      if (room >= 0)
        post({ kind: "log", text: text.length < room ? text : `${text.slice(0, room)} [The log is full.]` })
    },
    returned(text, returns = "[]") {
      if (!listsOnly(isReference, returns)) ending ??= failure(MISPRINTED, "")
      else endFor(tally.excessOfResult(text ?? "", returns), "")
      ending ??= { kind: "returned", text, returns: JSON.parse(returns) }
    },
    failed: (message = "", stack = "") => (ending ??= failure(message, stack)),
  }
  const hostHandle = vm.newObject()
  for (const [name, receive] of Object.entries(host)) {
    const exposed = vm.newFunction(name, (...handles) => {
      const texts = handles.map(textOf)
      if (!ending) receive(...texts)
      return vm.undefined
    })
    hostHandle.setProp(name, exposed)
  }
  enteredAt = performance.now()
  const inside = vm.callFunction(vm.evalCode(`(${String(guest)})`, "guest"), vm.undefined, hostHandle)
  const invoke = (name: string, ...args: Array<JSValueHandle>) =>
    vm.callFunction(inside.getProp(name), inside, ...args)

  function causeOf({ name, message, stack = "" }: Error): Ending {
    if (isOverTime())
      return failure(`It computed for over ${LIMITS.computingSeconds} s, which is the limit.`, "")
    return /out of memory/i.test(message) ? OUT_OF_MEMORY : failure(`${name}: ${message}`, stack)
  }

  /** Runs the script as far as it goes without another answer. */
  function enter(action: () => void): void {
    if (ending) return
    enteredAt = performance.now()
    try {
      vm.withScope(action)
      vm.executePendingJobs()
      if (unanswered === 0) ending ??= [...unhandled.values()][0]
      if (unanswered === 0 && !ending) invoke("finish")
      if (unanswered === 0) ending ??= failure("The script did not end.", "")
    } catch (error) {
      ending ??= causeOf(error as Error)
    }
    computedMs += performance.now() - enteredAt
    if (ending) post({ ...(ending as Ending), isSpent: vm.getLinearMemorySize() > REUSABLE_BYTES })
  }

  enter(() => invoke("start", vm.evalCode(source, SCRIPT)))
  return ({ id, kind, text: last }) => {
    const text = kind === "fatal" ? last : (begun.get(id) ?? "") + last
    if (kind === "piece") return void begun.set(id, text)
    begun.delete(id)
    enter(() => {
      unanswered--
      invoke("answer", vm.newNumber(id), vm.newString(kind), vm.newString(text))
    })
  }
}

let running: Promise<Answering> | undefined

parentPort?.on("message", (message: ToWorker) => {
  if (message.kind !== "run") return void running?.then((answer) => answer(message))
  const source = compiled(message.code)
  if (typeof source === "string") running = run(source)
  else post({ ...source, isSpent: false })
})
