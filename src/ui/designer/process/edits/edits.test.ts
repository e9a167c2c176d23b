import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { allSteps, linkSteps, reachable } from '../../../../documents/step-links.ts';
import { editableText } from '../../../../yaml/edit.ts';
import { valueAt } from '../../../../yaml/edit-data.ts';
import { createSource } from '../../source.ts';
import { requestFormOf } from '../panel/request-form.ts';
import { newStep } from './new-steps.ts';
import { followRename, readersOf, renameStep } from './references.ts';
import { outlastsRejection, undoOnRejection } from './rejections.ts';
import { addCase, deleteStep, duplicateStep, insertStep, moveStep, placesFor, setJump } from './structure.ts';

const t = (text) => text;
const edited = (text, edits) => edits.reduce((each, edit) => each.edit(edit), text);
const textOf = (steps, rest = {}) => editableText(stringify({ ...rest, steps }));
const insert = (text, place, type) =>
  insertStep(t, text.data, place, (newId) =>
    newStep(type, { t, document: text.data, hasManagers: true }, newId),
  );

/** Where each way of a list leads, as the engine links it. An ending that an edit added counts as the list's end. */
function routesOf(document, list = ['steps']) {
  const steps = linkSteps(valueAt(document, list), list);
  const nameOf = (step) => (!step || step.fields.label === 'Done' ? 'END' : step.id);
  const routes = { start: nameOf(steps[0]) };
  for (const step of steps)
    for (const { field, to, dangling } of step.edges)
      if (field.length > 0) routes[`${step.id} ${field.join('.')}`] = dangling ? 'DANGLING' : nameOf(to);
  return routes;
}

function randomSource(seed) {
  let state = seed;
  return (count) => {
    state = (state * 48271) % 2147483647;
    return state % count;
  };
}

function randomSteps(below) {
  const ids = Array.from({ length: 1 + below(7) }, (_, index) => `s${index}`);
  const any = () => ids[below(ids.length)];
  const maybe = (field) => (below(3) === 0 ? { [field]: any() } : {});
  const kinds = [
    () => ({ type: 'timer', ...maybe('next') }),
    () => ({ type: 'call', ...maybe('next'), ...maybe('onError') }),
    () => ({ type: 'task', ...maybe('next'), ...maybe('onTimeout'), onRejection: any() }),
    () => ({ type: 'decision', cases: [{ next: any() }, { next: any() }], ...maybe('otherwise') }),
    () => ({ type: below(2) ? 'complete' : 'fail' }),
  ];
  return ids.map((id) => ({ id, ...kinds[below(kinds.length)]() }));
}

test('inserting, deleting, moving and duplicating keep every other route', () => {
  const below = randomSource(Number(process.env.TEST_SEED ?? 18));
  let moves = 0;
  for (let round = 0; round < 250; round++) {
    const steps = randomSteps(below);
    const isInBranch = below(3) === 0;
    const list = isInBranch ? ['steps', 0, 'branches', 'a'] : ['steps'];
    const text = textOf(isInBranch ? [{ id: 'fork', type: 'fork', branches: { a: steps } }] : steps);
    const before = routesOf(text.data, list);
    const index = below(steps.length);
    const { id, type } = steps[index];
    const path = [...list, index];
    const onward = `${id} ${type === 'decision' ? 'otherwise' : 'next'}`;
    const wayOf = ({ from, field }) =>
      from === undefined ? 'start' : `${steps[from].id} ${field.join('.')}`;
    const check = (change, expected, selected = undefined) => {
      const { data } = edited(text, change.edits);
      expect(routesOf(data, list), text.text).toEqual(expected);
      if (selected) expect(valueAt(data, change.path).id).toBe(selected);
    };
    const bypassed = (target) =>
      Object.fromEntries(Object.entries(before).map(([way, to]) => [way, to === id ? target : to]));

    const edges = linkSteps(steps, list)[index].edges.filter(({ field }) => field.length > 0);
    const place =
      edges.length > 0 ? { list, from: index, field: edges[below(edges.length)].field } : { list };
    const way = wayOf(place);
    check(insert(text, place, 'timer'), { ...before, [way]: 'timer', 'timer next': before[way] }, 'timer');
    if (edges.length === 0) continue;

    const own = Object.entries(before).filter(([each]) => each.startsWith(`${id} `));
    const copied = Object.fromEntries(own.map(([each, to]) => [each.replace(id, 's'), to]));
    check(duplicateStep(t, text.data, path), { ...before, ...copied, [onward]: 's' }, 's');

    const deletion = deleteStep(t, text.data, path);
    const gone = deletion.deleted.map((step) => step.id);
    const left = Object.entries(bypassed(before[onward] === id ? 'END' : before[onward]))
      .filter(([each]) => !gone.includes(each.split(' ')[0]))
      .map(([each, to]) => [each, gone.includes(to) ? 'END' : to]);
    check(deletion, Object.fromEntries(left));
    const [first] = linkSteps(steps, list);
    const without = reachable(first, (step) =>
      (step.id === id ? step.edges.slice(0, 1) : step.edges).map(({ to }) => to),
    );
    expect([...without].filter((step) => step.id !== id && gone.includes(step.id))).toEqual([]);

    for (const target of placesFor(text.data, path)) {
      const routes = bypassed(before[onward]);
      check(
        moveStep(t, text.data, path, target),
        { ...routes, [wayOf(target)]: id, [onward]: routes[wayOf(target)] },
        id,
      );
      moves++;
    }
  }
  expect(moves).toBeGreaterThan(100);
});

test('an approval brings the end of its rejection, and no yes can fall into it', () => {
  let text = textOf([{ id: 'pay', type: 'call' }]);
  text = edited(text, insert(text, { list: ['steps'] }, 'approval').edits);
  const first = {
    start: 'approval',
    'approval next': 'pay',
    'approval onRejection': 'rejected',
    'pay next': 'END',
  };
  expect(routesOf(text.data)).toEqual(first);

  // On the way of a rejection it is an appeal.
  const appeal = edited(
    text,
    insert(text, { list: ['steps'], from: 0, field: ['onRejection'] }, 'approval').edits,
  );
  expect(routesOf(appeal.data)).toEqual({
    ...first,
    'approval onRejection': 'approval2',
    'approval2 next': 'pay',
    'approval2 onRejection': 'rejected',
  });

  const pathOf = (id) => ['steps', text.data.steps.findIndex((step) => step.id === id)];
  expect(deleteStep(t, text.data, pathOf('rejected'))).toBeUndefined();
  expect(deleteStep(t, text.data, pathOf('end'))).toBeUndefined();
  expect(deleteStep(t, text.data, pathOf('approval')).deleted.map(({ id }) => id)).toEqual([
    'approval',
    'rejected',
  ]);

  // In a branch, `complete` would let the request go on.
  text = edited(text, insert(text, { list: ['steps'] }, 'fork').edits);
  const list = ['steps', 0, 'branches', 'first'];
  text = edited(text, insert(text, { list }, 'approval').edits);
  expect(valueAt(text.data, list).map(({ type }) => type)).toEqual(['approval', 'complete', 'fail']);
  const copied = edited(text, duplicateStep(t, text.data, ['steps', 0]).edits);
  const steps = allSteps(linkSteps(copied.data.steps, ['steps']));
  expect(new Set(steps.map(({ id }) => id)).size).toBe(steps.length);
  expect(steps.flatMap(({ edges }) => edges.filter(({ dangling }) => dangling))).toEqual([]);
});

test('a rejection undoes what was done before it', () => {
  const hold = { id: 'hold', type: 'call', compensate: 'stock.release' };
  const withApproval = (steps) => {
    const text = textOf(steps);
    return edited(
      text,
      insert(text, { list: ['steps'], from: steps.length - 1, field: ['next'] }, 'approval').edits,
    );
  };
  const undoing = { 'approval next': 'END', 'approval onRejection': 'undo', 'undo next': 'rejected' };
  expect(routesOf(withApproval([hold]).data)).toMatchObject(undoing);
  expect(routesOf(withApproval([hold, { id: 'keep', type: 'keep' }]).data)['approval onRejection']).toBe(
    'rejected',
  );

  // The undo is chosen after the approval was added.
  const late = withApproval([{ id: 'hold', type: 'call' }]).edit({
    type: 'set',
    path: ['steps', 0],
    value: hold,
  });
  expect(outlastsRejection(late.data, ['steps', 0])).toBe(true);
  const { data } = edited(late, undoOnRejection(t, late.data, ['steps', 0]).edits);
  expect(routesOf(data)).toMatchObject(undoing);
  expect(outlastsRejection(data, ['steps', 0])).toBe(false);
});

test('the paths of a choice are added, led elsewhere and removed, and an ending goes with its last way in', () => {
  let text = textOf([{ id: 'pay', type: 'call' }]);
  const change = (make) => (text = edited(text, make.edits));
  change(insert(text, { list: ['steps'] }, 'decision'));
  change(addCase(t, text.data, ['steps', 0]));
  change(setJump(t, text.data, ['steps', 0], ['cases', 1, 'next'], 'ending'));
  change(setJump(t, text.data, ['steps', 1], ['onError'], 'ending'));
  expect(routesOf(text.data)).toMatchObject({
    'choice cases.0.next': 'pay',
    'choice cases.1.next': 'END',
    'pay next': 'END',
    'pay onError': 'stopped',
  });
  change(setJump(t, text.data, ['steps', 0], ['cases', 0, 'next'], 'none'));
  change(setJump(t, text.data, ['steps', 1], ['onError'], 'none'));
  expect(text.data.steps).toEqual([
    { id: 'choice', type: 'decision', label: 'Condition', cases: [{ next: 'end' }] },
    { id: 'pay', type: 'call' },
    { id: 'end', type: 'complete', label: 'Done' },
  ]);
});

test('a new name follows through to jumps and expressions, and to nothing else', () => {
  const source = (amount, inContext, step, id) =>
    `runTitle: Claim of #{input${amount}} (input.amount)
steps:
  - id: ${id} # first
    type: approval
    label: '#{input.amount}'
    contextData: #{input}
    stages:
      - when: #{contextData${inContext} > contextData.amounts.amount}
  - id: other
    type: task
    contextData: { amount: 5 }
    eligibleIf: #{contextData.amount > 1}
    title: #{input${amount}.toFixed(2) + 'input.amount' + steps${step}.outcome}
    next: ${id}
  - { id: answer, type: reply, to: ${id} }
`.replaceAll('#{', '${');
  const text = editableText(source('.amount', '.amount', '.ask', 'ask'));
  const moved = edited(text, followRename(text.data, ['input', 'amount'], ['input', 'costs', 'in-all']));
  expect(moved.text).toBe(source(".costs['in-all']", ".costs['in-all']", '.ask', 'ask'));
  const renamed = edited(text, renameStep(text.data, ['steps', 0], 'ask-again'));
  expect(renamed.text).toBe(source('.amount', '.amount', "['ask-again']", 'ask-again'));

  const idsOf = (keys) => readersOf(text.data, keys).map(({ fields }) => fields.id);
  expect(idsOf(['input', 'amount'])).toEqual([undefined, 'ask', 'other']);
  expect(idsOf(['steps', 'ask'])).toEqual(['other']);
  const rows = textOf([], { runTitle: `\${input.lines[0].cost}` });
  const followed = edited(
    rows,
    followRename(rows.data, ['input', 'lines', 'cost'], ['input', 'lines', 'price']),
  );
  expect(followed.data.runTitle).toBe(`\${input.lines[0].price}`);
});

test('a signal is declared for as long as a step waits for it', () => {
  const waits = [['paid', 'sent', 'typed'], 'sent'].map((signal, index) => ({
    id: `s${index}`,
    type: 'wait',
    signal,
  }));
  const text = textOf(waits, { signals: { paid: true, sent: true, typed: { type: 'number' } } });
  const { data } = edited(text, deleteStep(t, text.data, ['steps', 0]).edits);
  expect(Object.keys(data.signals)).toEqual(['sent', 'typed']);
});

test('a form in two parts is joined by its first edit, with its comments', () => {
  let text = editableText('input:\n  type: object # what\ninputForm:\n  ui:title: Hello # how\n');
  const form = requestFormOf(
    createSource(text.data, [], { edit: (edit) => (text = text.edit(edit)), showInText() {} }),
  );
  expect(form.value).toEqual({ jsonSchema: { type: 'object' }, uiSchema: { 'ui:title': 'Hello' } });
  form.at('jsonSchema', 'title').set('One');
  form.at('jsonSchema', 'description').set('Two');
  const jsonSchema = { type: 'object', title: 'One', description: 'Two' };
  expect(text.data).toEqual({ inputForm: { jsonSchema, uiSchema: { 'ui:title': 'Hello' } } });
  expect(text.text).toMatch(/object # what.*Hello # how/s);
});
