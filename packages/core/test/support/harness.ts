import { Effect, Layer, ManagedRuntime } from "effect"
import {
  ApiClient,
  type ApiRequest,
  type ApiResponse,
  Desk,
  isQuestion,
  makeLedger,
  makeMemoryStore,
  NO_VENUE,
  Policy,
  type Question,
  Safe,
  type ToolResult,
  type ToolRule,
  type Upstream,
  CurrentVenue,
  type Venue,
  type AuditEvent,
  type Call,
  callerWithKey,
  Catalog,
  defaultSettings,
  type JsonObject,
  jsonReply,
  Ledger,
  type LedgerStore,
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

export const upstream: Upstream = {
  name: "",
  baseUrl: "https://api.example/",
  origins: ["https://api.example"],
  headers: {},
  query: {},
  transport: () => Effect.die("The memory client needs none."),
}

/** A call that declares `request`, and then sends `sent`. */
export const sending = (request: ApiRequest | undefined, sent = request ? [request] : []): PreparedCall => ({
  args: {},
  request,
  upstream,
  run: ({ send }) =>
    Effect.forEach(sent, (one) => send(one, upstream)).pipe(
      Effect.map((responses) => ({
        ...jsonReply({ done: true }),
        isError: responses.some(({ status }) => status >= 300),
      })),
      Effect.catchTag("NoAnswer", ({ message }) => new ToolRefused({ message })),
    ),
})

export const deleteRoom = toolOf(({ room = 1, headers = {} }) =>
  sending(
    requestOf({
      path: `/rooms/${Number(room)}`,
      headers: headers as ApiRequest["headers"],
      takesIdempotencyKey: true,
    }),
  ),
)

/** A plan of several steps: it deletes each of its `rooms` in turn, and stops at the first that is refused. */
export const deleteRooms: Tool = {
  ...deleteRoom,
  name: "delete_rooms",
  prepare: Effect.fnUntraced(function* (args, { prepare }) {
    const steps = yield* Effect.forEach(args.rooms as Array<number>, (room) =>
      prepare("delete_room", { room }),
    )
    const run: PreparedCall["run"] = Effect.fnUntraced(function* (context) {
      for (const step of steps) {
        const reply = yield* context.run(step)
        if (reply.isError) return reply
      }
      return jsonReply({ done: true })
    })
    return { args, input: args, steps, run }
  }),
}

export interface Timeline {
  readonly ledger: Ledger["Service"]
  /** Moves the ledger's clock on. */
  readonly advance: (ms: number) => unknown
}

/** A memory ledger whose clock is years from the process's, and moves only when told. */
export function memoryTimeline(capacity?: number): Timeline {
  let now = 1_000_000_000_000
  const store = makeMemoryStore(
    capacity,
    Effect.sync(() => now),
  )
  return { ledger: makeLedger(store, { kind: "process" }), advance: (ms) => (now += ms) }
}

/** A ledger on a store whose own clock cannot be moved, so that the time which it reports is moved instead. */
export function shiftedTimeline(store: LedgerStore): Timeline {
  let ahead = 0
  const sight: LedgerStore["rows"]["sight"] = (...sought) =>
    Effect.map(store.rows.sight(...sought), (seen) => ({ ...seen, now: seen.now + ahead }))
  // These two go by the store's own clock.
  const insertFirst: LedgerStore["rows"]["insertFirst"] = (row) =>
    ahead === 0 ? store.rows.insertFirst(row) : Effect.succeed(false)
  const putFor: LedgerStore["records"]["putFor"] = (record, ms) => store.records.putFor(record, ms + ahead)
  const now = Effect.map(store.now, (time) => time + ahead)
  return {
    ledger: makeLedger(
      { ...store, now, rows: { ...store.rows, sight, insertFirst }, records: { ...store.records, putFor } },
      { kind: "process" },
    ),
    advance: (ms) => (ahead += ms),
  }
}

export interface ServerOptions {
  readonly tools?: ReadonlyArray<Tool>
  readonly api?: (request: ApiRequest) => Effect.Effect<ApiResponse, NoAnswer>
  readonly ledger?: Ledger["Service"]
  readonly keys?: ReadonlyArray<Uint8Array>
  readonly settings?: Partial<Settings>
  readonly venue?: Venue
  readonly rules?: ReadonlyArray<ToolRule>
}

export const fieldsOf = (answer: ToolResult | Question): JsonObject =>
  isQuestion(answer) ? answer : (answer.structured ?? {})

/** One pipeline, with a record of what it sent and reported. */
export function serverOf(options: ServerOptions = {}) {
  const {
    tools = [deleteRoom, deleteRooms],
    api = () => responseOf(204),
    ledger = memoryTimeline().ledger,
  } = options
  const sent: Array<ApiRequest> = []
  const audits: Array<AuditEvent> = []
  const defects: Array<unknown> = []
  const runtime = ManagedRuntime.make(
    Pipeline.layer.pipe(
      Layer.provideMerge([Desk.layer, Policy.layer(options.rules)]),
      Layer.provideMerge(Safe.layer),
      Layer.provide([
        Catalog.layerMemory([...tools, statusTool]),
        ApiClient.layerMemory((request) => {
          sent.push(request)
          return api(request)
        }),
        Scopes.layerGranted(),
        Sealer.layerKeys(options.keys ?? [keyOf(1)]),
        Layer.succeed(Ledger, ledger),
        Layer.succeed(Settings, Object.assign({}, defaultSettings, { confirm: "auto" }, options.settings)),
        Layer.succeed(CurrentVenue, options.venue ?? NO_VENUE),
        Layer.succeed(Observers, {
          onAudit: (event) => void audits.push(event),
          onDefect: (cause) => void defects.push(cause),
          onNotice: () => {},
        }),
      ]),
    ),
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
  const ask = (args?: JsonObject, name = "delete_room") => call(args, { name, reach: FORM })
  const answer = ({ state }: JsonObject, said: Resumed["answer"], args?: JsonObject, name = "delete_room") =>
    call(args, { name, reach: FORM, resumed: { state: state as string, answer: said } })
  return { runtime, ledger, sent, audits, defects, calling, call, withToken, confirm, ask, answer }
}
