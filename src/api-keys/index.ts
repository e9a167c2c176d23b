export type { ApiKeys } from './api.ts';
