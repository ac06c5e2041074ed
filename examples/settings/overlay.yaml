overlay: 1.0.0
info: { title: Corrections to the shop's document, version: "1" }
actions:
  - target: $.paths['/orders/search'].post
    update: { operationId: searchOrders, x-effect: read }
  - target: $.paths['/orders/{id}'].patch
    update:
      x-permissions: [orders:write]
      x-dry-run: { parameter: validate_only }
  - target: $.paths['/internal']
    remove: true
