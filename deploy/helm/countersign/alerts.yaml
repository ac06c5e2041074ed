groups:
  - name: countersign
    rules:
      - alert: CountersignUnknownOutcome
        # Every replica reports the count of the ledger that they share.
        expr: max by (namespace, job) (countersign_unknown_outcomes) > 0
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: A confirmed write may or may not have happened.
          description: Find it with `countersign ledger list --state unknown`, check the API, then run `countersign ledger resolve`.
      - alert: CountersignLedgerDown
        expr: min by (namespace, job) (countersign_ledger_up) == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: A replica cannot reach the ledger, so it is unready and confirms nothing.
      - alert: CountersignDocumentStale
        expr: max by (namespace, job) (countersign_document_stale) == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The API's document cannot be used, so the tools may be out of date. The log says why.
