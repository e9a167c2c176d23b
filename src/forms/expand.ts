import { Budget, type Environment } from '../expressions/environment.ts';
import { asJson, attempt, inWantedType, typesOf } from './convert.ts';
import type { Field } from './field.ts';
import type { Form } from './form.ts';
import { remembered } from './json.ts';
import { lockedSchemasOf, mayBeLocked } from './locks.ts';
import { Work } from './schema/work.ts';
import { mapTemplates, templateOf } from './templates.ts';
import { isLocale, isTimeZone, type Viewer } from './viewer.ts';

export function environmentOf(
  contextData: unknown,
  { locale, timeZone, now }: Omit<Viewer, 'roles'>,
): Environment {
  return {
    values: { contextData },
    now: now ?? new Date(),
    locale: locale && isLocale(locale) ? locale : 'en-US',
    timeZone: timeZone && isTimeZone(timeZone) ? timeZone : 'UTC',
    budget: new Budget(),
  };
}

/** For values that must be the same whoever looks, and whatever locale and zone they ask for. */
export function impersonal(environment: Environment): Environment {
  return { ...environment, locale: 'en-US', timeZone: 'UTC' };
}

/** Expands every template but the sources. An expression that fails counts as a missing value. */
export function expandTemplates(form: Form, viewers: Environment): Form {
  const isReadOnly = remembered(
    (field: Field) => mayBeLocked(field) || field.parts.some((part) => lockedSchemasOf(form).has(part)),
  );
  // Registration has bounded this walk, and the environment's budget bounds what the context adds to it.
  return mapTemplates(form, new Work(Number.POSITIVE_INFINITY), (found, slot) => {
    if (slot.kind === 'source') return found;
    const template = typeof found === 'string' ? templateOf(form, found) : undefined;
    if (slot.kind !== 'value') return template?.display(viewers);
    const isOwnText = typesOf(slot.field).includes('string') && !isReadOnly(slot.field);
    const environment = isOwnText ? viewers : impersonal(viewers);
    const value = (): unknown =>
      template?.whole
        ? attempt(() => template.value(environment))
        : (template?.display(environment) ?? found);
    return attempt(() => inWantedType(value(), slot.field, { environment, isReadOnly }));
  });
}

/** What a source gives, as JSON. */
export function sourceValue(form: Form, source: string, environment: Environment): unknown {
  return attempt(() => asJson(templateOf(form, source).value(environment), environment, 0));
}
