import type { Form, Path } from './form.ts';

export interface FileRules {
  accept?: string[];
  maxBytes?: number;
}

type Fields = Record<
  string,
  { format?: string; readOnly?: boolean; items?: { format?: string } } | undefined
>;

export function attachmentsIn(shown: Form, data: unknown): { path: Path; attachmentId: string }[] {
  return Object.entries(data ?? {}).flatMap(([name, value]) =>
    [value].flat().flatMap((item, index) => {
      const attachmentId = /^attachment:(.*)$/.exec(String(item))?.[1];
      const path = Array.isArray(value) ? [name, index] : [name];
      return attachmentId && fileFieldAt(shown, path) ? [{ path, attachmentId }] : [];
    }),
  );
}

export function fileFieldAt(shown: Form, [name = '']: Path): FileRules | undefined {
  const field = (shown.jsonSchema.properties as Fields | undefined)?.[name];
  if (field?.readOnly || !['attachment', 'data-url'].includes((field?.items ?? field)?.format ?? ''))
    return undefined;
  const ui = shown.uiSchema[name] as { 'ui:options'?: FileRules } | undefined;
  const { accept, maxBytes } = ui?.['ui:options'] ?? {};
  return { accept: accept && String(accept).split(','), maxBytes };
}
