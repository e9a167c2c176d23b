import { getOwn, type JsonObject } from '../../../../forms/json.ts';
import type { Translator } from '../../../i18n/i18n.tsx';
import { kindOf } from '../../diagram/step-kinds.ts';
import { escapeText } from '../../pickers/syntax.ts';
import { waitsOf } from './steps.ts';

// What a step holds when it is inserted. What only its author can know is left out, so that the check asks for it.

interface Surroundings {
  t: Translator;
  document: unknown;
  /** Whether the directory knows who manages whom. */
  hasManagers: boolean;
}

/** Shows people the whole request as its form showed it, also the fields that the form gets later. */
const wholeRequest = `\${input}`;

export function newStep(
  type: string,
  surroundings: Surroundings,
  newId: (base: string) => string,
): JsonObject {
  const { t, document } = surroundings;
  const id = newId(idBases[type] ?? type);
  const label = kindOf(type).name(t);
  const own: Record<string, () => JsonObject> = {
    approval: () => ({ contextData: contextOf(document), stages: firstStages(surroundings) }),
    task: () => ({
      title: taskTitle(label, document),
      contextData: contextOf(document),
      form: plainForm(t, label),
    }),
    decision: () => ({ cases: [{}] }),
    timer: () => ({ duration: '1 day' }),
    reply() {
      const [only, other] = waitsOf(document);
      return only && !other ? { to: only.fields.id } : {};
    },
    fail: () => ({ message: escapeText(t('The request could not be finished.')) }),
    // A rejection in one branch should not wait for the answers of the others.
    fork: () => ({
      join: 'first_failure',
      branches: { first: newBranch(t, newId), second: newBranch(t, newId) },
    }),
  };
  return { id, type, label, ...own[type]?.() };
}

const idBases: Record<string, string> = {
  dispatch: 'send',
  decision: 'choice',
  fork: 'parallel',
  compensate: 'undo',
  complete: 'end',
  fail: 'stopped',
};

/** Without a form, a run's input may be anything or nothing, and `contextData` must be an object. */
export function contextOf(document: unknown): string {
  return (getOwn(document, 'inputForm') ?? getOwn(document, 'input')) ? wholeRequest : `\${input ?? {}}`;
}

export function firstStages({ t, hasManagers }: Pick<Surroundings, 't' | 'hasManagers'>): JsonObject[] {
  return [
    hasManagers ? { name: t('Manager'), assignTo: { requesterManager: true } } : { name: t('Approval') },
  ];
}

export function newBranch(t: Translator, newId: (base: string) => string): JsonObject[] {
  return [{ id: newId('end'), type: 'complete', label: t('Done') }];
}

/** The requester sees a task under its form's name. */
export function plainForm(t: Translator, name: string): JsonObject {
  return {
    name,
    jsonSchema: { type: 'object', properties: { note: { type: 'string', title: escapeText(t('Note')) } } },
    uiSchema: {
      note: { 'ui:widget': 'textarea' },
      'ui:submitButtonOptions': { submitText: escapeText(t('Mark as done')) },
    },
  };
}

/** Names the request too, so that a person's tasks do not all look alike. */
export function taskTitle(label: string, document: unknown): string {
  const runTitle = getOwn(document, 'runTitle');
  const text = escapeText(label);
  return typeof runTitle === 'string' && runTitle ? `${text}: ${runTitle}` : text;
}
