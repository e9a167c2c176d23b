export type { InsightApi } from './api.ts';
