export type { Form, FormDefinition, JsonSchema } from './form.ts';
