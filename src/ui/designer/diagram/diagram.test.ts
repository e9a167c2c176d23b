import { expect, test } from 'vitest';
import { flowOf, nodeFinder } from './flow.ts';
import { insertionFor, move } from './keyboard.ts';
import { layOut } from './layout.ts';
import { trailOf } from './progress.ts';

const step = (id, more = {}) => ({ id, type: 'task', ...more });
const flow = flowOf({
  steps: [
    step('ask', { onRejection: 'fix', onTimeout: 'nowhere' }),
    step('both', { type: 'fork', branches: { a: [step('one', { onTimeout: 'one' })], b: [step('two')] } }),
    step('done', { type: 'complete' }),
    step('fix', { next: 'ask' }),
    step('lost'),
  ],
});
const at = (key) => flow.byKey.get(key);
const named = (edges) =>
  [...edges].map(({ from, to }) => `${from.key} ${to.key}`.replaceAll('step:', '')).sort();

test('a half-written document has its dangling jumps, its unreachable steps and a place on every edge', () => {
  expect(flow.nodes.filter((node) => node.isUnreachable).map(({ key }) => key)).toEqual(['step:lost']);
  expect(at('step:ask').exits.map(({ to, place }) => [to.key, place])).toEqual([
    ['step:both', { list: ['steps'], from: 0, field: ['next'], to: 1 }],
    ['missing:ask', { list: ['steps'], from: 0, field: ['onTimeout'] }],
    ['step:fix', { list: ['steps'], from: 0, field: ['onRejection'], to: 3 }],
  ]);
  expect(at('step:both').exits[1].place).toEqual({ list: ['steps', 1, 'branches', 'b'], to: 0 });
  const keys = [['steps', 1, 'branches', 'b', 0, 'title'], ['steps', 1, 'join'], ['title']].map(
    nodeFinder(flow),
  );
  expect(keys.map(({ key }) => key)).toEqual(['step:two', 'step:both', 'start:']);
  for (const document of [
    null,
    { steps: 5 },
    { steps: [null, step('a'), step('a'), { branches: { b: 1 } }] },
  ])
    expect(layoutOf(flowOf(document)).boxes.flatMap(Object.values).every(Number.isFinite)).toBe(true);
});

test('keys follow the edges, and insert on the one that was followed', () => {
  const after = (...keys) =>
    keys.reduce((cursor, key) => move(flow, cursor, key, (edge) => flow.edges.indexOf(edge)), {
      node: at('step:ask'),
    });
  const rejected = after('ArrowDown', 'ArrowRight', 'ArrowRight', 'ArrowRight');
  expect(rejected.node.key).toBe('step:fix');
  expect(insertionFor(rejected, 'b').place.field).toEqual(['onRejection']);
  expect(insertionFor(rejected, 'a').place).toMatchObject({ from: 3, to: 0 });
  expect(after('End', 'ArrowUp').node.key).toBe('step:lost');
});

test('a trail has the edges that a run took, in branches and loops', () => {
  const visited = ['ask', 'fix', 'ask', 'both', 'one', 'two', 'one'];
  const trail = trailOf(flow, { visited, current: ['both', 'one'] });
  expect(named(trail.taken)).toEqual(
    [
      'start: ask',
      'ask fix',
      'fix ask',
      'ask both',
      'both one',
      'both two',
      'one one',
      'two join:both',
    ].sort(),
  );
  expect(['step:one', 'step:two', 'join:both'].map((key) => trail.stateOf(at(key)))).toEqual([
    'current',
    'done',
    'ahead',
  ]);
  expect(trail.visitsOf(at('step:ask'))).toBe(2);
});

function layoutOf({ nodes, edges }) {
  return layOut({
    nodes: nodes.map((_, index) => [256, 60 + (index % 3) * 40]),
    edges: edges.map(({ from, to }) => ({
      from: nodes.indexOf(from),
      to: nodes.indexOf(to),
      label: [112, 48],
    })),
  });
}

test('no line runs through a card, however the steps jump', () => {
  for (let seed = 1; seed <= 12; seed++) {
    const target = (index, salt) => `s${(index * seed + salt * seed * seed + salt) % 14}`;
    const steps = Array.from({ length: 14 }, (_, index) =>
      step(`s${index}`, {
        onRejection: target(index, 3),
        ...(index % 4 === 1 && { next: target(index, 5) }),
      }),
    );
    const { boxes, routes } = layoutOf(seed === 1 ? flow : flowOf({ steps }));
    const crossings = routes.flatMap(({ path }) => {
      // Up to the arrowhead.
      const numbers = path
        .split('M')[1]
        .match(/-?[\d.]+/g)
        .map(Number);
      const points = numbers.flatMap((x, index) => (index % 2 ? [] : { x, y: numbers[index + 1] }));
      const spans = (a, b, start, size) => Math.max(a, b) > start + 1 && Math.min(a, b) < start + size - 1;
      return points.slice(1).flatMap((b, index) => {
        const a = points[index];
        return boxes.filter(
          ({ x, y, width, height }) => spans(a.x, b.x, x, width) && spans(a.y, b.y, y, height),
        );
      });
    });
    expect(crossings).toEqual([]);
    expect([routes.length > 10, routes.some(({ path }) => path.includes('NaN'))]).toEqual([true, false]);
  }
});
