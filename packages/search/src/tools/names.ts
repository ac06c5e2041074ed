import type { Listed } from "@countersign/core"

export const SEARCH = "search_operations"
export const DESCRIBE = "describe_operation"
export const CALL_READ = "call_read"
export const CALL_WRITE = "call_write"

export const SEARCH_TOOL_NAMES: ReadonlyArray<string> = [SEARCH, DESCRIBE, CALL_READ, CALL_WRITE]

export const SEARCH_INSTRUCTIONS =
  `Its operations are too many to list. Find one with ${SEARCH}, and run it with ${CALL_READ} or ${CALL_WRITE}. ` +
  `When a hit does not show enough of its arguments, ask ${DESCRIBE}. Use select to keep an answer small.`

export const callToolFor = ({ effect }: Listed): string => (effect === "read" ? CALL_READ : CALL_WRITE)
