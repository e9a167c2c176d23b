import { formatPath } from '../../core/errors.ts';
import { paced } from '../../core/pacer.ts';
import { type Queryable, sql } from '../../database/sql.ts';
import { validateSubmission } from '../../forms/answer/submission.ts';
import { mergeDrafts } from '../../forms/drafts/merge.ts';
import {
  draftToAnswer,
  keyOfPlace,
  type Place,
  pathOfPlace,
  placeReaderOf,
  withRowIds,
} from '../../forms/drafts/rows.ts';
import { Field } from '../../forms/field.ts';
import { attachmentsIn } from '../../forms/files.ts';
import type { Form, Path } from '../../forms/form.ts';
import { getOwn, isObject, type JsonObject, mapEntries } from '../../forms/json.ts';
import { redactAnswer } from '../../forms/present/role-view.ts';
import type { Viewer } from '../../forms/present/viewer.ts';
import { StepBudget } from '../../forms/schema/step-budget.ts';
import { isSameField } from '../attachments/attachment.ts';
import { readFiles } from '../attachments/rows.ts';
import type { TaskContent } from '../storage/read.ts';
import type { Contribution, TaskKey } from '../task.ts';
import { dataOf } from './fields.ts';
import { readDraft, sharedOwner } from './store.ts';

interface MergedAnswer {
  data: unknown;
  contributions: Contribution[];
  files: ReturnType<typeof attachmentsIn>;
}

/** A field or section that is hidden from the person who answers. */
interface HiddenValue {
  path: Path;
  value: unknown;
  userIds: Set<string>;
}

export const startsWith = (path: Path, outer: Path): boolean =>
  outer.every((key, index) => path[index] === key);

/**
 * Adds to a valid answer the values that colleagues put into the shared draft, in fields that its sender cannot see.
 * A value that the form would refuse is left out, since the sender could not fix it. Undefined if there are none.
 */
export async function withContributions(
  db: Queryable,
  task: TaskKey,
  {
    form,
    context,
    ...answer
  }: TaskContent & {
    data: unknown;
    viewer: Viewer;
    fileTypes: readonly string[];
    /** Paths of values to leave out, with the contributions that hold them. */
    without: readonly Path[];
  },
): Promise<MergedAnswer | undefined> {
  const { fields } = (await readDraft(db, task, sharedOwner)).shared;
  const whole = dataOf(fields);
  const seen = redactAnswer(form, context, answer.viewer.roles, whole);
  const [readWhole, readSeen] = [placeReaderOf(whole), placeReaderOf(seen)];
  const rows = withRowIds(answer.data, seen);
  const byPlace = new Map<string, HiddenValue>();
  for (const { place: inner, userId } of fields.flatMap(({ authors }) => authors)) {
    const depth = inner.findIndex((_, index) => readSeen(inner.slice(0, index + 1)) === undefined);
    const place: Place = inner.slice(0, depth + 1);
    const path = depth < 0 ? undefined : pathOfPlace(rows, place);
    if (!path || answer.without.some((refused) => startsWith(refused, path))) continue;
    const candidate = byPlace.get(keyOfPlace(place)) ?? { path, value: readWhole(place), userIds: new Set() };
    byPlace.set(keyOfPlace(place), candidate);
    candidate.userIds.add(userId);
  }
  if (byPlace.size === 0) return undefined;

  const viewer = { ...answer.viewer, roles: 'all' } as const;
  const validate = (data: unknown): Promise<ReturnType<typeof validateSubmission>> =>
    paced(db.fallbacks, task.tenant, () => validateSubmission(form, context, viewer, data, answer.fileTypes));
  const alone = await validate(answer.data);
  const shown = alone.shown.form;
  const stored = await readFiles(db, task.tenant, sql`a.task_id = ${task.taskId}`);
  const isMissing = ({ attachmentId, path }: MergedAnswer['files'][number]): boolean =>
    !stored.some((file) => file.attachmentId === attachmentId && isSameField(file.path, path));
  // The whole form may well require more than the sender can see.
  const knownIssues = new Set(alone.issues.map(({ path, message }) => formatPath(path) + message));
  const root = Field.of(shown, new StepBudget(Number.POSITIVE_INFINITY));
  let candidates = Array.from(byPlace.values(), (candidate) => ({
    ...candidate,
    value: withDefaults(root, shown, candidate),
  }));
  while (candidates.length > 0) {
    const { data, issues } = await validate(withValues(answer.data, candidates));
    const errors = [
      ...issues.filter(({ path, message }) => !knownIssues.has(formatPath(path) + message)),
      ...attachmentsIn(shown, data).filter(isMissing),
    ];
    const isInvalid = ({ path }: HiddenValue): boolean =>
      path.reduce<unknown>(getOwn, data) === undefined ||
      [...issues, ...errors].some((error) => startsWith(error.path, path));
    // A rule over several fields does not say which of them is wrong.
    const isSuspect = ({ path }: HiddenValue): boolean =>
      errors.some((error) => startsWith(error.path, path.slice(0, -1)));
    const blamed =
      [isInvalid, isSuspect].find((isBad) => candidates.some(isBad)) ?? (() => errors.length > 0);
    const valid = candidates.filter((candidate) => !blamed(candidate));
    if (valid.length < candidates.length) {
      db.fallbacks.count('contribution_dropped');
      candidates = valid;
      continue;
    }
    const checked = candidates.map((candidate) => ({
      ...candidate,
      value: candidate.path.reduce<unknown>(getOwn, data),
    }));
    return {
      data: withValues(answer.data, checked),
      contributions: candidates.flatMap(({ path, userIds }) =>
        Array.from(userIds, (userId) => ({ path, userId })),
      ),
      files: attachmentsIn(shown, data).filter((file) =>
        candidates.some(({ path }) => startsWith(file.path, path)),
      ),
    };
  }
  return undefined;
}

/** A draft holds only what was changed, and a section was shown to its author with its defaults. */
function withDefaults(root: Field, shown: Form, { path, value }: HiddenValue): unknown {
  const fill = (field: Field, given: unknown): unknown => {
    const preset = field.parts.find((part) => 'default' in part)?.default;
    if (!isObject(given)) return given === undefined ? preset : given;
    const declared = Object.fromEntries(Array.from(field.names, (name) => [name, undefined]));
    return mapEntries({ ...declared, ...(isObject(preset) && preset), ...given }, (part, name) =>
      fill(field.child(name), part),
    );
  };
  const isSection = isObject(value) && path.every((key) => typeof key === 'string');
  if (!isSection) return draftToAnswer(value);
  const given = mergeDrafts(undefined, value, path.reduce<unknown>(getOwn, shown.defaultValues));
  const section = path.reduce((field, key) => field.child(key), root);
  return draftToAnswer(fill(section, given));
}

function withValues(answer: unknown, candidates: readonly HiddenValue[]): unknown {
  const data = structuredClone(answer);
  for (const { path, value } of candidates) {
    let holder = data as JsonObject;
    for (const key of path.slice(0, -1)) holder = (getOwn(holder, key) ?? put(holder, key, {})) as JsonObject;
    put(holder, path.at(-1) as string, value);
  }
  return data;
}

function put(holder: unknown, key: string | number, value: unknown): unknown {
  if (typeof holder === 'object' && holder !== null)
    Object.defineProperty(holder, key, { value, enumerable: true, writable: true, configurable: true });
  return value;
}
