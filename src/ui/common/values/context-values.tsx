import type { ReactNode } from 'react';
import type { Task } from '../../../client/resources/tasks.ts';
import {
  canonicalJson,
  entriesOf,
  getOwn,
  isObject,
  type JsonObject,
  mapEntries,
} from '../../../forms/json.ts';
import { type FormBackend, useTaskBackend } from './form-backend.ts';
import { Values } from './values.tsx';

type Content = Pick<Task, 'contextData' | 'contextForm' | 'contextLabels' | 'form'>;

/** A shorter list may well say something of the request, and costs the reader little. */
const maxShownOptions = 10;

/** A task's context, without the long lists that its form offers as the options of a field. */
export function shownContextOf({ contextData, form }: Content): JsonObject {
  const offered = new Set(optionListsIn(form.jsonSchema).map(canonicalJson));
  const isOffered = (list: unknown[]): boolean =>
    list.length > maxShownOptions &&
    list.every((option) => entriesOf(option).every(([key]) => key === 'value' || key === 'label')) &&
    offered.has(canonicalJson([...new Set(list.map((option) => getOwn(option, 'value') ?? option))]));
  const without = (section: unknown): JsonObject =>
    mapEntries(section, (value) => {
      if (Array.isArray(value)) return isOffered(value) ? undefined : value;
      return isObject(value) ? without(value) : value;
    });
  return without(contextData);
}

function optionListsIn(schema: unknown): unknown[][] {
  if (Array.isArray(schema)) return schema.flatMap(optionListsIn);
  return entriesOf(schema).flatMap(([keyword, value]) => {
    if (!Array.isArray(value) || value.length <= maxShownOptions) return optionListsIn(value);
    if (keyword === 'enum') return [value];
    return keyword === 'oneOf' ? [value.map((option) => getOwn(option, 'const'))] : [];
  });
}

export function ContextValues({ task }: { task: Task }): ReactNode {
  return <ContentValues task={task} backend={useTaskBackend(task)} />;
}

/** A value is shown as the request's form did, or else as the task's own form does where it is a default. */
export function ContentValues({ task, backend }: { task: Content; backend: FormBackend }): ReactNode {
  const { contextData, contextForm, contextLabels, form } = task;
  const pick = (parts: unknown): JsonObject =>
    mapEntries(contextData, (value, name) =>
      canonicalJson(getOwn(form.defaultValues, name)) === canonicalJson(value)
        ? getOwn(parts, name)
        : undefined,
    );
  const uiSchema = { ...pick(form.uiSchema), ...contextForm?.uiSchema };
  return (
    <Values
      brief
      value={shownContextOf(task)}
      labels={contextLabels}
      form={{ jsonSchema: contextForm?.jsonSchema, uiSchema }}
      backend={backend}
    />
  );
}
