import type { Flags } from "./Flag.ts"

export const CONFIRMATION_FLAGS = {
  confirm: {
    kind: ["auto", "token", "ask", "approval"],
    help: "Who confirms a destructive call. auto asks the person where the client can",
  },
  "approval-timeout": {
    kind: "number",
    value: "seconds",
    help: "How long a person has to decide on the approval page (900)",
  },
  "unknown-block": {
    kind: "number",
    value: "seconds",
    help: "How long an unknown outcome keeps the same call from running again (3600)",
  },
} as const satisfies Flags
