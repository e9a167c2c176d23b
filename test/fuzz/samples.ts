// Sound definitions that use most of their formats, as a start for mangling.

export const form = {
  name: 'own',
  jsonSchema: {
    type: 'object',
    title: `For \${contextData.amount}`,
    required: ['approved'],
    $defs: { money: { type: 'number', minimum: 0, multipleOf: 0.01 } },
    properties: {
      approved: { type: 'boolean' },
      note: { type: 'string', pattern: '^\\w*$', maxLength: 100, default: 'none' },
      day: { type: 'string', format: 'date' },
      kind: { type: 'string', enum: ['a', 'b'] },
      file: { type: 'string', format: 'attachment' },
      lines: { type: 'array', items: { type: 'object', properties: { sum: { $ref: '#/$defs/money' } } } },
    },
    dependentRequired: { day: ['note'] },
  },
  uiSchema: { 'ui:order': ['note', '*'], note: { 'ui:widget': 'textarea', 'ui:visibleTo': ['manager'] } },
  defaultValues: { kind: 'a' },
};

export const answer = { approved: true, note: 'fine', day: '2030-01-31', kind: 'b', lines: [{ sum: 1.25 }] };

export const document = {
  id: 'own',
  version: 1,
  title: 'Own',
  input: { type: 'object', required: ['sum'], properties: { sum: { type: 'number', minimum: 0 } } },
  signals: { go: true, stop: { type: 'string', format: 'date' } },
  steps: [
    {
      id: 'size',
      type: 'decision',
      cases: [{ when: `\${input.sum < 10}`, next: 'done' }],
      otherwise: 'review',
    },
    {
      id: 'review',
      type: 'task',
      form: { jsonSchema: { type: 'object', properties: { approved: { type: 'boolean' } } } },
      title: `Approve \${input.sum}`,
      assignTo: { roles: ['manager'] },
      dueDate: '2 business days',
      escalate: [{ after: '1 day', priority: 'high' }],
      onRejection: 'done',
    },
    {
      id: 'both',
      type: 'fork',
      join: 'first_success',
      branches: {
        told: [{ id: 'word', type: 'wait', signal: ['go', 'stop'], timeout: '1 day' }],
        late: [
          { id: 'nap', type: 'timer', until: '2031-01-01T00:00:00Z' },
          { id: 'no', type: 'fail', code: 'late', message: 'Late' },
        ],
      },
    },
    { id: 'done', type: 'complete', state: 'Done', result: { sum: `\${input.sum}` } },
  ],
};

export const policy = {
  name: 'own',
  title: 'Own',
  distinctApprovers: false,
  sample: { sum: 20, owner: 'max' },
  stages: [
    {
      name: 'Manager',
      title: `Approve \${contextData.sum}`,
      assignTo: { roles: ['manager'] },
      dueDate: '2 business days',
      remindAfter: ['1 day'],
      escalate: { after: '3 days', to: { users: ['max'] }, priority: 'high' },
    },
    {
      name: 'Owner',
      when: `\${contextData.sum >= 10}`,
      parallel: true,
      assignTo: { users: `\${[contextData.owner]}` },
      quorum: 1,
      expireAfter: '9 days',
    },
  ],
};

export const holidayTable = `Date;End;Name;Region
2030-12-24;2030-12-26;"Christmas; ""Yule""";
31.12.2030;;Eve;
"Tue, 1 January 2030";;New Year;
`;

export const holidayEvents = `BEGIN:VCALENDAR
BEGIN:VEVENT
UID:a
DTSTART;VALUE=DATE:20301224
DTEND;VALUE=DATE:20301227
RRULE:FREQ=YEARLY;BYMONTH=12;BYMONTHDAY=24;COUNT=3
EXDATE;VALUE=DATE:20311224
SUMMARY:Christmas
END:VEVENT
BEGIN:VEVENT
DTSTART;TZID=Europe/Berlin:20300501T000000
DURATION:P1DT2H
RDATE:20300601T000000Z
CATEGORIES:Holiday
END:VEVENT
END:VCALENDAR
`;

/** Takes `document` to its end. */
export const trial = {
  requester: 'eve',
  startAt: '2030-01-07T09:00:00Z',
  input: { sum: 20 },
  moves: [
    { type: 'clock', to: '2030-01-09T09:00:00Z' },
    { type: 'answer', task: 1, userId: 'max', formData: { approved: true } },
    { type: 'signal', name: 'stop', payload: '2030-01-31' },
  ],
  viewAs: { task: 1, userId: 'ann' },
  locale: 'de-DE',
  timeZone: 'Europe/Berlin',
};
