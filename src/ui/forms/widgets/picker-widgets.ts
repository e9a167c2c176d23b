// A task's form loads these only if it needs them: see build/late-libraries.ts.
export { FileWidget } from './file-widget.tsx';
export { LookupWidget } from './lookup-widget.tsx';
export { PersonWidget } from './person-widget.tsx';
