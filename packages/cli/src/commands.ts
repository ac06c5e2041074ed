import { setting, STATES } from "@countersign/core"
import type { Command } from "./Command.ts"
import * as serve from "./commands/serve.ts"
import type { Flags } from "./settings/Flag.ts"
import {
  CALL_FLAGS,
  CONFIRMATION_FLAGS,
  HTTP_FLAGS,
  port,
  SERVE_FLAGS,
  SERVE_GROUPS,
  TOOL_FLAGS,
} from "./settings/serveFlags.ts"

const { boolean, choice, defaulting, number, text } = setting

const CONFIG_FLAG = {
  config: text({
    path: "file",
    value: "file",
    help: "A file of settings. Without --openapi, countersign.yaml in the current folder",
  }),
}

const JSON_FLAG = { json: boolean({ help: "Print JSON" }) }

const YES_FLAG = { yes: boolean({ help: "Confirm without asking" }) }

const ASSUMPTIONS_FLAG = {
  assumptions: text({
    path: "file",
    value: "file",
    help: "The instance's own operation ids and fields, as YAML or JSON",
  }),
}

// A GuestCraft instance's document is read once.
const { refresh: _refresh, ...GUESTCRAFT_HTTP_FLAGS } = HTTP_FLAGS

export const COMMANDS: Readonly<Record<string, Command>> = {
  serve: {
    summary: "Serve an API as MCP tools, over stdio or HTTP",
    usage: "--openapi <file or URL> [options]",
    examples: [
      "serve --openapi examples/shop.json --base-url https://shop.example/api",
      "serve --openapi examples/shop.json --exclude delete_order",
      "serve --config countersign.yaml --http --port 3100",
    ],
    groups: { Settings: CONFIG_FLAG, ...SERVE_GROUPS },
    load: async () => serve,
  },
  connect: {
    summary: "Add the server to an assistant's configuration",
    usage: "<claude-desktop|claude-code|cursor|vscode|codex|gemini|inspector> [guestcraft] [options]",
    examples: [
      "connect vscode --openapi examples/shop.json",
      "connect codex --config countersign.yaml --name shop --print",
      "connect claude-code --url https://mcp.example.com/mcp",
      "connect gemini guestcraft --confirm ask",
    ],
    groups: {
      Options: {
        name: text({ value: "name", help: "The server's name in the assistant (countersign)" }),
        url: text({
          value: "url",
          help: "A server that runs elsewhere. COUNTERSIGN_TOKEN, if set, is its key",
        }),
        print: boolean({ help: "Only print the entry" }),
        yes: boolean({ help: "Write it without asking" }),
      },
      "With guestcraft": ASSUMPTIONS_FLAG,
    },
    takesServeFlags: true,
    maxPositionals: 2,
    load: () => import("./commands/connect.ts"),
  },
  inspect: {
    summary: "Show the tools that a document gives, search them, or show one",
    usage: "[tool] --openapi <file or URL> [options]",
    examples: [
      "inspect --openapi examples/shop.json",
      'inspect --openapi examples/shop.json --search "remove an order"',
      "inspect get_order --openapi examples/shop.json",
    ],
    groups: {
      Options: {
        search: text({ value: "query", help: "Show what a search for this finds" }),
        ...JSON_FLAG,
      },
    },
    takesServeFlags: true,
    maxPositionals: 1,
    load: () => import("./commands/inspect.ts"),
  },
  call: {
    summary: "Run one tool, and ask first if it is destructive",
    usage: "<tool> [--args json] --openapi <file or URL> [options]",
    examples: [
      `call get_order --args '{"path": {"id": 7}}' --openapi examples/shop.json`,
      "call create_order --args @order.json --openapi examples/shop.json --yes",
    ],
    groups: {
      Options: {
        args: text({ value: "json", help: "The arguments, or @file, or - for standard input" }),
        ...YES_FLAG,
      },
    },
    takesServeFlags: true,
    maxPositionals: 1,
    load: () => import("./commands/call.ts"),
  },
  run: {
    summary: "Run a script, show the plan of its writes, and ask once",
    usage: "<script file> --openapi <file or URL> [options]",
    examples: ["run close-stale.ts --openapi examples/shop.json"],
    groups: { Options: YES_FLAG },
    takesServeFlags: true,
    maxPositionals: 1,
    load: () => import("./commands/run.ts"),
  },
  undo: {
    summary: "Show the plan that takes a write or a plan back, and ask once",
    usage: "<id> --openapi <file or URL> [options]",
    examples: ["undo 5f0c… --openapi examples/shop.json"],
    groups: { Options: YES_FLAG },
    takesServeFlags: true,
    maxPositionals: 1,
    load: () => import("./commands/undo.ts"),
  },
  approve: {
    summary: "Decide, at this terminal, on the calls that wait for your approval",
    usage: "",
    examples: ["approve"],
    groups: {},
    load: () => import("./commands/approve.ts"),
  },
  doctor: {
    summary: "Check the document, connection, credential, issuer and ledger, and who is asked",
    usage: "--openapi <file or URL> [options]",
    examples: ["doctor --openapi examples/shop.json --base-url https://shop.example/api"],
    groups: {},
    takesServeFlags: true,
    load: () => import("./commands/doctor.ts"),
  },
  login: {
    summary: "Sign in to an API that uses OAuth",
    usage:
      "[API's name] --client-id <id> (--openapi <file or URL> | --base-url <url> --token-issuer <url>) [options]",
    examples: [
      "login --openapi examples/shop.json --token-issuer https://id.example --client-id laptop --scope read",
      "login --base-url https://shop.example --logout",
    ],
    groups: {
      Options: {
        device: boolean({ help: "Show a code to enter on another device" }),
        port: port("The port of the redirect URI, if the issuer wants a fixed one"),
        logout: boolean({ help: "Forget the sign-in, and revoke it" }),
      },
    },
    takesServeFlags: true,
    maxPositionals: 1,
    load: () => import("./commands/login.ts"),
  },
  guestcraft: {
    summary: "Serve a GuestCraft instance, with front-desk tools",
    usage: `[--http] [options]

Environment:
  GUESTCRAFT_BASE_URL            The instance root, without /api/v1. Required
  GUESTCRAFT_API_KEY             A workspace API key: gc_live_… or gc_test_…
  GUESTCRAFT_ORGANIZATION_TOKEN  Or else an organization token: gc_org_…
  GUESTCRAFT_WORKSPACE_ID        The default workspace: ws_…
  With --http set only the first: each request brings its own bearer and GuestCraft-Workspace-Id.`,
    examples: ["guestcraft", "guestcraft --http --port 3100 --allow-origin https://app.example.com"],
    groups: {
      Tools: {
        ...ASSUMPTIONS_FLAG,
        ...TOOL_FLAGS,
        tools: { ...TOOL_FLAGS.tools, help: "List every tool, or the search and front-desk tools (all)" },
        "name-limit": defaulting(64, TOOL_FLAGS["name-limit"]),
      },
      Calls: CALL_FLAGS,
      Confirmation: { ...CONFIRMATION_FLAGS, confirm: defaulting("auto", CONFIRMATION_FLAGS.confirm) },
      HTTP: GUESTCRAFT_HTTP_FLAGS,
    },
    load: () => import("./commands/guestcraft.ts"),
  },
  demo: {
    summary: "Start a small hotel, and watch a change be confirmed once",
    usage: "[options]",
    examples: ["demo", "demo --approval", "demo --serve --port 3200"],
    groups: {
      Options: {
        approval: boolean({ help: "Decide on a page in the browser, and not in the terminal" }),
        serve: boolean({ help: "Stay up, and print how to connect an assistant" }),
        port: port("The port to listen on (any free one)"),
        issuer: text({ value: "url", help: "With --serve, also accept this OAuth issuer's access tokens" }),
      },
    },
    load: () => import("./commands/demo.ts"),
  },
  "sign-ins": {
    summary: "See who is signed in to a team's server, and sign someone out",
    usage: "list | revoke <name or subject>",
    examples: ["sign-ins list", "sign-ins revoke someone@example.com"],
    groups: { Options: JSON_FLAG },
    maxPositionals: 2,
    load: () => import("./commands/signIns.ts"),
  },
  ledger: {
    summary: "See and settle confirmations in the ledger",
    usage: "list [filters] | show <id> | resolve <id> <succeeded|failed>",
    examples: [
      "ledger list --state unknown",
      "ledger list --tool delete_order --since 2h --json",
      "ledger list --since 30d --format csv",
      "ledger resolve 5f0c… failed",
    ],
    groups: {
      Options: {
        ...JSON_FLAG,
        format: choice(["jsonl", "csv"], { help: "Export the list, whole unless --limit is given" }),
      },
      Filters: {
        caller: text({ value: "name", help: "The caller, as the list names them" }),
        tool: text({ value: "name", help: "The tool" }),
        state: choice(["pending", ...STATES], { help: "The state" }),
        since: text({
          value: "time",
          help: "From this time: 2027-01-31T09:00Z, or a span back such as 30m, 2h or 7d",
        }),
        until: text({ value: "time", help: "To before this time" }),
        limit: number({ whole: true, value: "count", help: "How many, the newest first (50)" }),
      },
    },
    maxPositionals: 3,
    load: () => import("./commands/ledger.ts"),
  },
}

export const flagsOf = ({ takesServeFlags, groups }: Command): Flags =>
  Object.assign({}, takesServeFlags && { ...CONFIG_FLAG, ...SERVE_FLAGS }, ...Object.values(groups))
