import type { ComponentType } from 'react';
import { onDemand } from '../common/on-demand.tsx';
import type { SchemaFormProps } from './schema-form.tsx';

/** A form whose libraries, which are half of the page's script, load when it is first shown. */
export const LazyForm: ComponentType<SchemaFormProps> = onDemand(
  async () => (await import('./schema-form.tsx')).SchemaForm,
);
