export type { ApiKeys, NewApiKey } from './api.ts';
export type { ApiKey } from './stored.ts';
