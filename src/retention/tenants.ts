export { type Erased, eraseTenant } from './erase.ts';
export { exportTenant } from './export.ts';
export type { ExportedRecord } from './records.ts';
