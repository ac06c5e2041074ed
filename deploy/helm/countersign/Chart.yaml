apiVersion: v2
name: countersign
description: Any HTTP API as MCP tools whose destructive calls run only once confirmed
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
