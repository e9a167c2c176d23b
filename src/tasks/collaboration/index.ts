export type { Collaboration } from './api.ts';
