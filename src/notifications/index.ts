export type { Notifications } from './api.ts';
