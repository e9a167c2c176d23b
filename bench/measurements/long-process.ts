import { stringify } from 'yaml';

function formOf(fields: number): object {
  const kinds = [{ type: 'string' }, { type: 'number' }, { type: 'string', format: 'date' }];
  const properties = Array.from({ length: fields }, (_, index) => [
    `field${index}`,
    { ...kinds[index % kinds.length], title: `Field ${index}` },
  ]);
  return {
    jsonSchema: {
      type: 'object',
      required: ['field0', 'field1'],
      properties: Object.fromEntries(properties),
    },
  };
}

/** Ten steps, two of them in a fork. Every approval shares one end for a rejection. */
function stretchAt(first: number): object[] {
  const named = (offset: number, name: string): object => ({
    id: `step-${first + offset}`,
    label: `${name} ${first + offset}`,
  });
  const assignTo = { roles: ['manager'] };
  const task = (offset: number): object => ({
    ...named(offset, 'Task'),
    type: 'task',
    title: `Work on \${input.field0}`,
    assignTo,
    contextData: `\${input}`,
    form: formOf(4),
  });
  const approval = (offset: number): object => ({
    ...named(offset, 'Approval'),
    type: 'approval',
    contextData: `\${input}`,
    stages: [
      { name: 'Manager', assignTo },
      { name: 'Finance', when: `\${contextData.field1 >= 1000}`, assignTo },
    ],
    onRejection: 'refused',
  });
  const decision = (offset: number): object => ({
    ...named(offset, 'Choice'),
    type: 'decision',
    cases: [{ when: `\${input.field1 < ${first + offset}}`, next: `step-${first + offset + 2}` }],
  });
  const fork = { ...named(5, 'Both'), type: 'fork', branches: { one: [task(6)], other: [task(7)] } };
  const timer = { ...named(9, 'Pause'), type: 'timer', duration: '1 day' };
  return [task(0), decision(1), approval(2), decision(3), task(4), fork, approval(8), timer];
}

/** The YAML of a process with tasks that have forms, approvals, decisions, forks and pauses. `steps` is a multiple of ten. */
export function longProcess(steps: number, requestFields: number): string {
  const stretches = Array.from({ length: steps / 10 }, (_, index) => stretchAt(index * 10));
  const ends = ['done', 'refused'].map((id) => ({ id, type: 'complete' }));
  const document = {
    id: 'long',
    version: 1,
    inputForm: formOf(requestFields),
    steps: [...stretches.flat().slice(0, -2), ...ends],
  };
  return stringify(document, { aliasDuplicateObjects: false });
}
