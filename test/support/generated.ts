import fc from 'fast-check';
import { minute } from './app.ts';

export const anySignals = Object.fromEntries(Array.from({ length: 200 }, (_, index) => [`s${index}`, true]));

export const basicSteps = ['call', 'call', 'fail', 'dispatch', 'sleep', 'signal', 'signalOrTimeout', 'throw'];

/** Workflows as data: steps of the given kinds, nested in groups. A `node` is two `group`s side by side. */
export const programsOf = (steps, maxDepth) =>
  fc.letrec((tie) => ({
    leaf: fc.record({
      kind: fc.constantFrom(...steps),
      minutes: fc.integer({ min: 0, max: 3 }),
      // Microtasks between steps, which tell apart orders that only look alike.
      hops: fc.integer({ min: 0, max: 3 }),
    }),
    group: fc.record({
      kind: fc.constantFrom(
        'sequence',
        'sequence',
        'all',
        'all',
        'race',
        'contextRace',
        'allSettled',
        'catch',
      ),
      parts: fc.array(tie('part'), { minLength: 2, maxLength: 3 }),
    }),
    part: fc.oneof({ maxDepth, depthSize: 'large' }, tie('leaf'), tie('group')),
    node: fc.record({
      kind: fc.constantFrom('all', 'allSettled'),
      parts: fc.array(tie('group'), { minLength: 2, maxLength: 2 }),
    }),
  }));

/** A child's one step has the id of the step that started it, plus this. */
export const idsOfChildren = 1000;

/** Runs the program in its input. `trace` gets everything that the function can observe, in order. */
export function interpret(context, trace) {
  let leaves = context.input.firstId ?? 0;
  const step = ({ kind, minutes }, id) => {
    if (kind === 'call' || kind === 'fail') return context.actions.work({ id, fails: kind === 'fail' });
    if (kind === 'dispatch') return context.actions.tell({ id });
    if (kind === 'undoable') return context.actions.undoable({ id });
    if (kind === 'child')
      return context.child('generated', { kind: 'call', hops: 0, firstId: idsOfChildren + id });
    if (kind === 'task')
      return context.actions.askPerson({ taskType: 'check', title: `${id}`, assignTo: { users: ['ann'] } });
    if (kind === 'sleep') return context.sleep(minutes * minute);
    if (kind === 'throw') return Promise.reject(new Error(`thrown ${id}`));
    return context.events.waitFor(`s${id}`, { timeout: kind === 'signal' ? undefined : minutes * minute });
  };
  const leaf = async (node) => {
    const id = leaves++;
    for (let hop = 0; hop < node.hops; hop++) await null;
    const note = (outcome) => trace.push({ id, outcome, now: context.now(), random: context.random() });
    try {
      note(await step(node, id));
      return id;
    } catch (error) {
      note(error.message);
      throw error;
    }
  };
  const sequence = async (parts) => {
    const results = [];
    for (const part of parts) results.push(await run(part));
    return results;
  };
  const groups = {
    sequence,
    all: (parts) => Promise.all(parts.map(run)),
    race: (parts) => Promise.race(parts.map(run)),
    contextRace: (parts) => context.race(parts.map((part) => () => run(part))),
    allSettled: async (parts) => (await Promise.allSettled(parts.map(run))).map(({ status }) => status),
    catch: ([first, ...rest]) => run(first).catch(() => sequence(rest)),
  };
  const run = async (node) => {
    const result = await (node.parts ? groups[node.kind](node.parts) : leaf(node));
    trace.push({ finished: node.kind, result });
    return result;
  };
  return run(context.input).catch(({ message }) => message);
}
