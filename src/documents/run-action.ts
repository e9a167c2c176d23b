import { check } from '../core/validation.ts';
import { textOf } from '../expressions/values.ts';
import { headerValue, type StepOf } from './format.ts';
import { atField } from './run-values.ts';
import { hasCode, type Running, type StepOutcome } from './running.ts';

type ActionStep = StepOf<'call' | 'dispatch'>;
type Send = (payload: unknown, options: { headers?: Record<string, string> }) => Promise<unknown>;

export async function runAction(step: ActionStep, running: Running): Promise<StepOutcome> {
  const { context, values } = running;
  const payload = atField(step, 'payload', () => values.data(step.payload));
  const headers = headersOf(step, running);
  const send = Reflect.get(context.actions, step.id) as Send;
  try {
    return { gave: await send(payload, { headers }) };
  } catch (error) {
    if (step.type !== 'call' || step.onError === undefined || !hasCode(error, 'action_failed')) throw error;
    const { name, message, code } = Object(error.cause) as Record<string, unknown>;
    return { gave: { error: { name, message, code } }, jump: step.onError };
  } finally {
    if (step.type === 'call') values.rested();
  }
}

function headersOf(step: ActionStep, { values }: Running): Record<string, string> | undefined {
  if (!step.headers) return undefined;
  const fill = (written: string): string => {
    const value = values.data(written);
    return check(headerValue, value == null ? value : textOf(value), 'invalid_header', 'The header');
  };
  return Object.fromEntries(
    Object.entries(step.headers).map(([name, value]) => [
      name,
      atField(step, `headers.${name}`, () => fill(value)),
    ]),
  );
}
