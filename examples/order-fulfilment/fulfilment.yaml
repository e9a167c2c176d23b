# The same flow as fulfilment.ts, as a document that a tenant can publish while the engine runs.
id: fulfilment
version: 1
input:
  type: object
  required: [orderId, item, amount, country]
  properties:
    orderId: { type: string }
    item: { type: string }
    amount: { type: number }
    country: { type: string }
signals:
  reserved:
    type: object
    required: [shelf]
    properties:
      shelf: { type: string }
steps:
  - id: charge
    type: call
    target: shop.charge
    compensate: shop.refund
    payload:
      orderId: ${input.orderId}
      amount: ${input.amount}
  - id: reserve
    type: dispatch
    target: warehouse.reserve
    compensate: warehouse.release
    payload:
      orderId: ${input.orderId}
      item: ${input.item}
  - id: reserved
    type: wait
    signal: reserved
    timeout: 1 day
  - id: bookCourier
    type: call
    target: shop.bookCourier
    payload:
      orderId: ${input.orderId}
      country: ${input.country}
      shelf: ${steps.reserved.payload.shelf}
  - id: done
    type: complete
    result: ${steps.bookCourier}
