export type { Attachments } from './api.ts';
