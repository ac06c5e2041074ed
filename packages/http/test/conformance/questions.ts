import { randomBytes } from "node:crypto"
import {
  CLIENT_CAPABILITIES_META_KEY,
  createRequestStateCodec,
  type InputRequest,
  inputRequired,
  type McpServer,
  type ServerContext,
} from "@modelcontextprotocol/server"

export const states = createRequestStateCodec<number>({ key: randomBytes(32) })

const about = { description: "Asks the client before it answers." }
const form = (field: string, schema: { type: "string" } | { type: "boolean" } = { type: "string" }) =>
  inputRequired.elicit({
    message: `Your ${field}?`,
    requestedSchema: { type: "object", properties: { [field]: schema }, required: [field] },
  })
const sample = inputRequired.createMessage({
  messages: [{ role: "user", content: { type: "text", text: "Say hello." } }],
  maxTokens: 50,
})
const roots = inputRequired.listRoots()

type Round = Record<string, InputRequest>

/** Asks each round in turn, and then repeats the last answers. */
async function ask({ mcpReq }: ServerContext, rounds: ReadonlyArray<Round>) {
  const answers = mcpReq.inputResponses ?? {}
  const asked = mcpReq.requestState<number>() ?? 0
  const next = Object.keys(rounds[asked] ?? {}).every((key) => key in answers) ? asked + 1 : asked
  const inputRequests = rounds[next]
  if (inputRequests) return inputRequired({ inputRequests, requestState: await states.mint(next) })
  return { content: [{ type: "text" as const, text: `state-ok: ${JSON.stringify(answers)}` }] }
}

export function addQuestions(server: McpServer) {
  const tools: Record<string, ReadonlyArray<Round>> = {
    missing_capability: [{ greeting: sample }],
    streaming_elicitation: [{ user_name: form("name") }],
    input_required_result_elicitation: [{ user_name: form("name") }],
    input_required_result_sampling: [{ capital_question: sample }],
    input_required_result_list_roots: [{ client_roots: roots }],
    input_required_result_request_state: [{ confirm: form("ok", { type: "boolean" }) }],
    input_required_result_tampered_state: [{ confirm: form("ok", { type: "boolean" }) }],
    input_required_result_multiple_inputs: [
      { user_name: form("name"), greeting: sample, client_roots: roots },
    ],
    input_required_result_multi_round: [{ step1: form("name") }, { step2: form("color") }],
  }
  for (const [name, rounds] of Object.entries(tools))
    server.registerTool(`test_${name}`, about, (context) => ask(context, rounds))

  server.registerTool("test_input_required_result_capabilities", about, (context) => {
    const offered =
      (context.mcpReq.envelope as Record<string, object | undefined>)[CLIENT_CAPABILITIES_META_KEY] ?? {}
    const possible = Object.entries({ elicitation: form("name"), sampling: sample, roots })
    return ask(context, [Object.fromEntries(possible.filter(([capability]) => capability in offered))])
  })
  server.registerPrompt("test_input_required_result_prompt", about, ({ mcpReq }) =>
    mcpReq.inputResponses?.user_context
      ? { messages: [{ role: "user", content: { type: "text", text: "A prompt in context." } }] }
      : inputRequired({ inputRequests: { user_context: form("context") } }),
  )
}
