import { Clock, Effect, Layer, ManagedRuntime } from "effect"
import {
  type Answer,
  ApiClient,
  type ApiRequest,
  type ApiResponse,
  Approvals,
  type AuditEvent,
  type Call,
  callerWithKey,
  Catalog,
  defaultSettings,
  type JsonObject,
  jsonReply,
  layerMemoryLedger,
  Ledger,
  type NoAnswer,
  Observers,
  Pipeline,
  type PreparedCall,
  type Resumed,
  Scopes,
  Sealer,
  Settings,
  statusTool,
  type Tool,
  ToolRefused,
} from "../../src/index.ts"

export const [alice, bob] = [callerWithKey("key-of-caller-1"), callerWithKey("key-of-caller-2")]
export const FORM = { form: true, url: false }
export const keyOf = (byte: number) => new Uint8Array(32).fill(byte)

export const requestOf = (parts: Partial<ApiRequest> = {}): ApiRequest => ({
  method: "DELETE",
  origin: "https://api.example",
  path: "/rooms/1",
  headers: {},
  kind: "destructive",
  ...parts,
})

export const responseOf = (status: number) =>
  Effect.succeed<ApiResponse>({ status, headers: { "x-request-id": "r-1" }, body: new Uint8Array() })

export const toolOf = (prepare: (args: JsonObject) => PreparedCall, parts: Partial<Tool> = {}): Tool => ({
  name: "delete_room",
  description: "",
  effect: "delete",
  idempotent: true,
  permissions: [],
  inputSchema: () => ({ type: "object" }),
  prepare: (args) => Effect.sync(() => prepare(args)),
  ...parts,
})

/** A call that declares `requests`, and then sends `sent`. */
export const sending = (requests: ReadonlyArray<ApiRequest>, sent = requests): PreparedCall => ({
  requests,
  run: ({ send }) =>
    Effect.forEach(sent, send).pipe(
      Effect.map((responses) => ({
        ...jsonReply({ done: true }),
        isError: responses.some(({ status }) => status >= 300),
      })),
      Effect.catchTag("NoAnswer", ({ message }) => new ToolRefused({ message })),
    ),
})

export const deleteRoom = toolOf(({ room = 1, headers = {} }) =>
  sending([
    requestOf({
      path: `/rooms/${Number(room)}`,
      headers: headers as ApiRequest["headers"],
      takesIdempotencyKey: true,
    }),
  ]),
)

export interface Timeline {
  readonly ledger: Ledger["Service"]
  /** Moves the ledger's clock on. */
  readonly advance: (ms: number) => unknown
}

/** A memory ledger whose clock is years from the process's, and moves only when told. */
export function memoryTimeline(capacity?: number): Timeline {
  let now = 1_000_000_000_000
  const clock: Clock.Clock = Object.create(Effect.runSync(Clock.Clock), {
    currentTimeMillis: { value: Effect.sync(() => now) },
  })
  const timed = Effect.provideService(Clock.Clock, clock)
  const inner = Effect.runSync(Effect.provide(Ledger, layerMemoryLedger(capacity)))
  const ledger: Ledger["Service"] = {
    ...inner,
    now: timed(inner.now),
    history: (intent) => timed(inner.history(intent)),
    claim: (claim) => timed(inner.claim(claim)),
    resolve: (id, state) => timed(inner.resolve(id, state)),
    find: (id) => timed(inner.find(id)),
    list: (filter) => timed(inner.list(filter)),
    unknownCount: timed(inner.unknownCount),
  }
  return { ledger, advance: (ms) => (now += ms) }
}

export interface ServerOptions {
  readonly tools?: ReadonlyArray<Tool>
  readonly api?: (request: ApiRequest) => Effect.Effect<ApiResponse, NoAnswer>
  readonly ledger?: Ledger["Service"]
  readonly keys?: ReadonlyArray<Uint8Array>
  readonly settings?: Partial<Settings>
  readonly approvals?: Approvals
}

export const fieldsOf = (answer: Answer): JsonObject =>
  answer.kind === "result" ? (answer.result.structured ?? {}) : answer

/** One pipeline, with a record of what it sent and reported. */
export function serverOf(options: ServerOptions = {}) {
  const { tools = [deleteRoom], api = () => responseOf(204), ledger = memoryTimeline().ledger } = options
  const sent: Array<ApiRequest> = []
  const audits: Array<AuditEvent> = []
  const defects: Array<unknown> = []
  const runtime = ManagedRuntime.make(
    Layer.provide(Pipeline.layer, [
      Catalog.layerMemory([...tools, statusTool(ledger)]),
      ApiClient.layerMemory((request) => {
        sent.push(request)
        return api(request)
      }),
      Scopes.layerGranted(),
      Sealer.layerKeys(options.keys ?? [keyOf(1)]),
      Layer.succeed(Ledger, ledger),
      Layer.succeed(Settings, Object.assign({}, defaultSettings, options.settings)),
      Layer.succeed(Approvals, options.approvals),
      Layer.succeed(Observers, {
        onAudit: (event) => void audits.push(event),
        onDefect: (cause) => void defects.push(cause),
      }),
    ]),
  )
  const calling = (args: JsonObject = {}, parts: Partial<Call> = {}) =>
    Pipeline.use((pipeline) => pipeline.call({ name: "delete_room", caller: alice, args, ...parts }))
  /** The answer's fields, or the tag of its error. */
  const call = (args?: JsonObject, parts?: Partial<Call>): Promise<JsonObject> =>
    runtime.runPromise(
      Effect.match(calling(args, parts), {
        onSuccess: fieldsOf,
        onFailure: ({ _tag }) => ({ failure: _tag }),
      }),
    )
  /** The same arguments, with a token for them. */
  const withToken = async (args: JsonObject = {}): Promise<JsonObject> => ({
    ...args,
    confirmation_token: (await call(args)).confirmation_token,
  })
  const confirm = async (args?: JsonObject) => call(await withToken(args))
  const ask = (args?: JsonObject) => call(args, { reach: FORM })
  const answer = ({ state }: JsonObject, said: Resumed["answer"], args?: JsonObject) =>
    call(args, { reach: FORM, resumed: { state: state as string, answer: said } })
  return { runtime, ledger, sent, audits, defects, calling, call, withToken, confirm, ask, answer }
}
