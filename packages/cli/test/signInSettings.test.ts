import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { signInSitesOf } from "@countersign/library"
import { expect, it } from "vitest"
import { browserOn } from "../../library/test/browser.ts"
import { plainProvider } from "../../library/test/signIn/plainProvider.ts"
import { apiOptions } from "../src/settings/apiOptions.ts"
import { withApis } from "../src/settings/apis.ts"
import { withAuth } from "../src/settings/authOptions.ts"
import { readConfig } from "../src/settings/configFile.ts"
import { balancer } from "./approval/replicas.ts"
import { command, httpClient, replica, scratch, shop } from "./cluster/support.ts"
import { blocksOf, read } from "./manual/pages.ts"

const APPLICATION = { COUNTERSIGN_SIGN_IN_CLIENT_ID: "team", COUNTERSIGN_SIGN_IN_CLIENT_SECRET: "s3cret" }
const WIKI = { COUNTERSIGN_SIGN_IN_CLIENT_ID_WIKI: "wiki", COUNTERSIGN_SIGN_IN_CLIENT_SECRET_WIKI: "other" }
const SEVERAL = blocksOf(read("docs/sign-in.md"), "yaml").find((block) => block.includes("apis:")) ?? ""
const ONE = "openapi: https://git.example.com/api.json\nresource: https://mcp.example.com/mcp\n"

async function optionsOf(config: string, env: Record<string, string>) {
  const path = join(scratch(), "countersign.yaml")
  writeFileSync(path, config)
  const settings = await readConfig(path)
  const served = settings.apis ? await withApis(settings, env, apiOptions) : apiOptions(settings, env)
  const options = await withAuth(served, settings, env)
  return { ...options, redirectUris: signInSitesOf(options).map(({ redirectUri }) => redirectUri) }
}

it("gives each API of the manual its own application and redirect URI", async () => {
  const config = `${SEVERAL.replace("  wiki:", "    sign-in-scope: read:user write:issue\n  wiki:")}sign-in-allow: [groups=a, groups=b]`
  expect(await optionsOf(config, { ...APPLICATION, ...WIKI })).toMatchObject({
    signIn: {
      clientId: "team",
      api: "git",
      scopes: ["read:user", "write:issue"],
      allow: { groups: ["a", "b"] },
    },
    apis: {
      git: { signIn: undefined },
      wiki: { signIn: { clientId: "wiki", clientSecret: "other", scopes: [] } },
    },
    redirectUris: ["callback", "callback-wiki"].map(
      (page) => `https://mcp.example.com/mcp/approvals/${page}`,
    ),
  })
})

it("serves the endpoint at the resource's path", async () => {
  const config = `${ONE.replace("com/mcp", "com/tools/git/mcp")}sign-in: https://git.example.com`
  expect(await optionsOf(config, APPLICATION)).toMatchObject({ path: "/tools/git/mcp" })
})

it("lets people behind an issuer connect the only API, with no exchange client", async () => {
  const { redirectUris } = await optionsOf(
    `${ONE}issuer: https://id.example.com\nsign-in: https://git.example.com`,
    APPLICATION,
  )
  expect(redirectUris).toEqual(["https://mcp.example.com/mcp/approvals/callback-api"])
})

it.each([
  [`${ONE}sign-in: https://git.example.com`, {}, "set COUNTERSIGN_SIGN_IN_CLIENT_ID and"],
  [`${ONE}sign-in-scope: api`, APPLICATION, "sign-in-scope needs --sign-in"],
  [`${ONE}sign-in: https://git.example.com\nscope: api`, APPLICATION, "give --sign-in-scope"],
  [`${ONE}sign-in: https://git.example.com`, { ...APPLICATION, COUNTERSIGN_TOKEN: "key" }, "must hold none"],
  [SEVERAL, APPLICATION, "set COUNTERSIGN_SIGN_IN_CLIENT_ID_WIKI and"],
  [
    SEVERAL.replace("sign-in: https://wiki.example.com", "sign-in: https://git.example.com"),
    APPLICATION,
    "CLIENT_ID_WIKI",
  ],
  [SEVERAL.replace("sign-in: https://wiki.example.com", ""), APPLICATION, "wiki: Say how it is called"],
  [
    SEVERAL.replace("sign-in: https://wiki.example.com", "service-credential: true"),
    APPLICATION,
    "--sign-in-allow",
  ],
])("refuses settings that cannot work or be safe: %#", (config, env, message) =>
  expect(optionsOf(config, env)).rejects.toThrow(message),
)

it("has doctor refuse a sign-in setting whose provider is missing, as serve does", async () => {
  const { status, stderr } = await command(
    ["doctor", ...(await shop()).flags, "--http", "--sign-in-scope=api"],
    {},
  )
  expect([status, stderr]).toEqual([2, expect.stringContaining("--sign-in-scope needs --sign-in")])
})

it("signs a person in from the built command, whose every line of log is JSON", async () => {
  const [{ options }, { flags }, { origin, ports }] = [await plainProvider(), await shop(), await balancer()]
  const server = await replica(
    [
      ...flags,
      `--resource=${origin}/mcp`,
      `--sign-in=${options.provider}`,
      `--sign-in-authorization-endpoint=${options.authorizationEndpoint}`,
      `--sign-in-token-endpoint=${options.tokenEndpoint}`,
      `--sign-in-who-am-i=${options.whoAmI}`,
    ],
    APPLICATION,
  )
  ports.push(new URL(server.url).port)
  const post = async (route: string, body: string | URLSearchParams) =>
    (await (await fetch(`${origin}/mcp/oauth/${route}`, { method: "POST", body })).json()) as Record<
      string,
      string
    >
  const client = { redirect_uris: [`${origin}/healthz`], token_endpoint_auth_method: "none" }
  const { client_id = "" } = await post("register", JSON.stringify(client))
  // The example of RFC 7636.
  const [code_verifier, challenge] = [
    "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk",
    "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM",
  ]
  const browser = browserOn(fetch, new Map([["account", "first"]]))
  const query = `response_type=code&client_id=${client_id}&code_challenge=${challenge}&code_challenge_method=S256`
  const asked = await browser.visit(`${origin}/mcp/oauth/authorize?${query}`)
  const { url } = await browser.visit(asked.url, { decision: "approve", csrf: asked.csrf })
  const code = new URL(url).searchParams.get("code") ?? ""
  const { access_token } = await post(
    "token",
    new URLSearchParams({ grant_type: "authorization_code", client_id, code, code_verifier }),
  )
  const { call } = httpClient(server.url, { authorization: `Bearer ${access_token}` })
  expect((await call("list_orders", {})).structuredContent).toEqual({ done: true })
  const warnsOfNode = server.log().some(({ message }) => String(message).includes("supports Node 22"))
  expect(warnsOfNode).toBe(Number.parseInt(process.versions.node) < 22)
})
