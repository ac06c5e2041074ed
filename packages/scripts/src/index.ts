export * from "./scriptTool.ts"
