// A client may give up on a call while its question is still on screen. It then drops either the person's yes or
// the result of that yes, and tells us nothing. So the model hears of such a question with its next result.
import {
  type Call,
  type Caller,
  isObject,
  isQuestion,
  type Question,
  type ToolResult,
} from "@countersign/core"

type Answer = ToolResult | Question

interface Asked {
  readonly state: string
  readonly message: string
  readonly at: number
  /** `passed` once the model has gone on without the answer, and `late` if that came afterwards. */
  phase: "open" | "passed" | "late"
}

const MOST_KEPT = 20

function wordOn({ message, phase }: Asked): string {
  const question = `the earlier question ${JSON.stringify(message.split("\n", 1)[0])}`
  return phase === "late"
    ? `The user has now answered ${question}. If you got no result for that call, ask confirmation_status whether it ran before you make it again.`
    : `No answer to ${question} has reached this server, so nothing was sent for it so far. If that call timed out or was cancelled, tell the user, who may have said yes.`
}

function withWord(result: ToolResult, word: string): ToolResult {
  const { structured, note } = result
  const facts = structured?.["_response"] ?? {}
  return {
    ...result,
    note: note ? `${note}\n${word}` : word,
    structured:
      structured && isObject(facts)
        ? { ...structured, _response: { ...facts, earlier_question: word } }
        : structured,
    structuredJson: undefined,
  }
}

/** Call it as a call begins, and what it gives with the call's answer. */
export type OpenQuestions = (call: Call) => (answer: Answer) => Answer

const unchanged = (answer: Answer) => answer

export function makeOpenQuestions(): OpenQuestions {
  const byCaller = new WeakMap<Caller, Array<Asked>>()

  function follow({ caller, resumed }: Call, began: number, answer: Answer): Answer {
    const answered = byCaller.get(caller)?.find(({ state }) => state === resumed?.state)
    const isLate = answered?.phase === "passed"
    if (answered && isLate) answered.phase = "late"
    const kept = byCaller.get(caller)?.filter((asked) => asked !== answered || isLate) ?? []
    if (isQuestion(answer)) {
      // A question that is asked again takes the place of the first.
      const { state, message } = answer
      const others = kept.filter((asked) => asked.message !== message).slice(-MOST_KEPT)
      byCaller.set(caller, [...others, { state, message, at: performance.now(), phase: "open" }])
      return answer
    }
    // A call that ran beside the question says nothing of a timeout.
    const due = answer.verbatim
      ? []
      : kept.filter((asked) => asked !== answered && asked.phase !== "passed" && asked.at < began)
    const word = due.map(wordOn).join("\n")
    byCaller.set(
      caller,
      kept.filter((asked) => asked.phase !== "late" || !due.includes(asked)),
    )
    for (const asked of due) asked.phase = "passed"
    return word ? withWord(answer, word) : answer
  }

  return (call) => {
    // Over HTTP the answer may have reached another replica.
    if (call.carrier) return unchanged
    const began = byCaller.get(call.caller)?.length ? performance.now() : 0
    return (answer) => (began > 0 || isQuestion(answer) ? follow(call, began, answer) : answer)
  }
}
