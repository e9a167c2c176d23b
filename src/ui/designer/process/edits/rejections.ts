import type { DataPath } from '../../../../yaml/problems.ts';
import type { Translator } from '../../../i18n/i18n.tsx';
import { escapeText } from '../../pickers/syntax.ts';
import { attach, type Change, finish, Routes, type Stop, setOnward, stopOf } from './routes.ts';
import { stepsIn } from './steps.ts';

// The ways that a rejection takes.

export function withoutRejections(routes: Routes): Set<Stop> {
  return routes.reached(routes.first, (_, way) => way !== 'onRejection');
}

/** The step that has been rejected whenever a run is on this way, if there is one. */
export function rejecterOf(routes: Routes, from: Stop | undefined, way: string): Stop | undefined {
  if (!from || way === 'onRejection') return from;
  const approved = withoutRejections(routes);
  if (approved.has(from)) return undefined;
  return [...approved].find(({ ways }) => {
    const rejected = ways.get('onRejection');
    return rejected && routes.reached(rejected).has(from);
  });
}

/** In a branch, `complete` would end only the branch, and the request would go on as if approved. */
export function addRejection(t: Translator, routes: Routes, rejecter: Stop): Stop {
  const label = t('Rejected');
  if (routes.path.length > 1)
    return routes.addEnding('rejected', {
      type: 'fail',
      label,
      message: escapeText(t('The request was not approved.')),
      code: 'rejected',
    });
  const ending = routes.addEnding('rejected', { type: 'complete', label });
  const needsUndo = routes.stops.some(
    (stop) => isUndoable(stop) && whileUndoable(routes, stop).has(rejecter),
  );
  if (!needsUndo) return ending;
  const undo = undoStop(t, routes);
  routes.stops.splice(-1, 0, undo);
  setOnward(undo, ending);
  return undo;
}

function undoStop(t: Translator, routes: Routes): Stop {
  return stopOf({ id: routes.newId('undo'), type: 'compensate', label: t('Undo earlier steps') });
}

function isUndoable({ fields }: Stop): boolean {
  return stepsIn([fields], []).some((step) => step.fields.compensate !== undefined);
}

/** The steps that can follow one before it is undone or kept. */
function whileUndoable(routes: Routes, stop: Stop): Set<Stop> {
  return routes.reached(stop, ({ fields }) => fields.type !== 'compensate' && fields.type !== 'keep');
}

/** A rejection that completes a run undoes nothing. This finds those after the step at `path`, other than appeals. */
function rejectersThatKeep(routes: Routes, path: DataPath): Stop[] {
  const undoes = ({ fields, ways }: Stop): boolean =>
    ['compensate', 'keep', 'fail'].includes(String(fields.type)) || ways.has('onRejection');
  return [...whileUndoable(routes, routes.stops[Number(path[1])] as Stop)].filter(({ ways }) => {
    const rejected = ways.get('onRejection');
    return rejected && ![...routes.reached(rejected)].some(undoes);
  });
}

/** Whether what this step does would stay done after a later rejection. */
export function outlastsRejection(document: unknown, path: DataPath): boolean {
  return rejectersThatKeep(new Routes(document, ['steps']), path).length > 0;
}

export function undoOnRejection(t: Translator, document: unknown, path: DataPath): Change {
  const routes = new Routes(document, ['steps']);
  const holder = routes.stops[Number(path[1])];
  for (const rejecter of rejectersThatKeep(routes, path))
    attach(routes, undoStop(t, routes), rejecter, 'onRejection');
  const change = finish(t, routes, holder);
  return { ...change, path: [...change.path, ...path.slice(2)] };
}
