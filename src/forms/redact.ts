import type { Form, Path } from './form.ts';
import type { Roles } from './viewer.ts';

type Context = Record<string, unknown>;

export function maySee(form: Form, _contextData: Context, roles: Roles, path: Path): boolean {
  const ui = form.uiSchema[path[0] ?? ''] as { 'ui:visibleTo'?: string[] } | undefined;
  return roles === 'all' || (ui?.['ui:visibleTo']?.some((role) => roles.includes(role)) ?? true);
}

export function redactContext(form: Form, contextData: Context, roles: Roles): Context {
  return redactAnswer(form, contextData, roles, contextData) as Context;
}

export function redactAnswer(form: Form, contextData: Context, roles: Roles, answer: unknown): unknown {
  if (typeof answer !== 'object' || answer === null || Array.isArray(answer)) return answer;
  return Object.fromEntries(
    Object.entries(answer).filter(([key]) => maySee(form, contextData, roles, [key])),
  );
}
