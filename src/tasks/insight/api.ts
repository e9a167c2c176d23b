import type { Caller } from '../../core/identity.ts';
import type { TasksParts } from '../parts.ts';

export type InsightApi = Record<never, never>;

export function createInsight(_parts: TasksParts, _caller: Caller): InsightApi {
  return {};
}
