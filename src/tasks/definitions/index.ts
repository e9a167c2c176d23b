export type { FormsApi } from '../../forms/registry/api.ts';
export type { TaskDefinitionsApi } from './api.ts';
export type { TaskDefinition } from './definitions.ts';
