id: leave
version: 1
title: Time off
startableBy: anyone
amendable: true
overridable: true
input:
  type: object
  required: [firstDay, days]
  properties:
    firstDay: { type: string, format: date, title: First day }
    days: { type: integer, minimum: 1, maximum: 30, title: Working days }
inputForm: {}
steps:
  - id: review
    type: approval
    title: "Time off for ${input.days} working day${input.days === 1 ? '' : 's'}"
    stages:
      - { name: Manager, assignTo: { requesterManager: true }, priority: low }
    contextData: ${input}
    onRejection: refused
  - { id: granted, type: complete, state: Granted }
  - { id: refused, type: complete, state: Refused }
