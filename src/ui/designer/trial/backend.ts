import { useMemo } from 'react';
import type { Attachment } from '../../../client/resources/attachments.ts';
import type { Form } from '../../../forms/form.ts';
import type { FormBackend } from '../../common/values/form-backend.ts';
import { usePreviewBackend } from '../catalog.ts';

/** The files of this page's trials, by reference. They never leave the browser. */
const files = new Map<string, { name: string; body: Blob }>();

/** Its look-ups search the real lists, and its files are only pretended to be uploaded. */
export function useTrialBackend(form: Form): FormBackend {
  const preview = usePreviewBackend(form);
  return useMemo(
    (): FormBackend => ({
      ...preview,
      async upload({ name, body }) {
        const reference = `attachment:00000000-0000-4000-8000-${String(files.size).padStart(12, '0')}`;
        files.set(reference, { name, body });
        return { reference };
      },
      async describeFile(reference) {
        const { name, body } = fileOf(reference);
        return { reference, name, type: body.type, size: body.size } as Attachment;
      },
      download: async (reference) => new Response(fileOf(reference).body),
    }),
    [preview],
  );
}

function fileOf(reference: string): { name: string; body: Blob } {
  const file = files.get(reference);
  if (!file) throw new Error('A trial has only the files that were attached in it.');
  return file;
}
