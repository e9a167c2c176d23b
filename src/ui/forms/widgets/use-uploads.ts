import { use } from 'react';
import { hasCode } from '../../../client/api-error.ts';
import { limits } from '../../../core/limits.ts';
import { keyOfPlace } from '../../../forms/drafts/rows.ts';
import { fileLabelsOf, isAccepted } from '../../../forms/file-types.ts';
import { fileFieldAt } from '../../../forms/files.ts';
import { errorMessage } from '../../common/feedback/notice.tsx';
import { useToast } from '../../common/feedback/toasts.tsx';
import { BackendContext } from '../../common/values/form-backend.ts';
import { fileSize } from '../../i18n/formats.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { useField, useForm } from '../contexts.ts';
import type { ActiveUpload } from '../uploads.ts';

interface FieldUploads {
  accept?: string[];
  /** The accepted types and size, in words. */
  hint: string;
  uploads: ActiveUpload[];
  errors: string[];
  /** Accepts at most `room` of the files. */
  add(files: readonly File[], room: number): void;
}

/** Where it can be, a larger file is uploaded, not inlined, since answers and drafts have a size limit. */
const maxInlineBytes = 100_000;
const maxBytesWithoutUpload = Math.floor(limits.maxPayloadBytes * 0.7);

/**
 * Turns files into values of the current field: attachment references, or data URLs if it accepts those. An upload
 * that fails when the field is no longer shown is reported in a toast.
 */
export function useUploads(takesDataUrl: boolean, multiple: boolean, isShown: () => boolean): FieldUploads {
  const { t, format } = useI18n();
  const { upload } = use(BackendContext);
  const toast = useToast();
  const { form, uploads, commitDefaults } = useForm();
  const { path, place } = useField();

  const rules = fileFieldAt(form, path) ?? {};
  const maxBytes = upload
    ? rules.maxBytes
    : Math.min(rules.maxBytes ?? maxBytesWithoutUpload, maxBytesWithoutUpload);
  const types = format.list(rules.accept?.map(typeName) ?? [], 'disjunction');
  const sizeHint = maxBytes && t('up to {size}', { size: fileSize(maxBytes, format.locale) });
  const tooLarge = (name: string, bytes: number): string =>
    t('{name} is too large. The limit is {size}.', { name, size: fileSize(bytes, format.locale) });

  function describeError(name: string, error: Error): string {
    const limit = hasCode(error, 'payload_too_large') && /(\d+) bytes/.exec(error.message)?.[1];
    if (limit) return tooLarge(name, Number(limit));
    if (hasCode(error, 'attachment_refused') && error.message.startsWith('This kind of file'))
      return t('{name} is of a type that is not accepted.', { name });
    return t('{name} could not be attached. {reason}', { name, reason: errorMessage(t, error) });
  }

  function validateFile({ name, type, size }: File): string | undefined {
    try {
      if (rules.accept && !isAccepted(fileLabelsOf(name, type), rules.accept))
        return t('{name} is of a type that is not accepted. Use {types}.', { name, types });
    } catch (error) {
      return describeError(name, error as Error);
    }
    if (size === 0) return t('{name} is empty.', { name });
    return maxBytes !== undefined && size > maxBytes ? tooLarge(name, maxBytes) : undefined;
  }

  function start(file: File): void {
    const { name } = file;
    void uploads.start({
      place,
      name,
      multiple,
      async send(signal, onProgress) {
        if (!upload || (takesDataUrl && file.size <= maxInlineBytes)) return dataUrlOf(file);
        return (await upload({ field: path, name, body: file, onProgress, signal })).reference;
      },
      onFailure(error) {
        const text = describeError(name, error);
        if (!isShown()) toast({ text, tone: 'danger' });
        return text;
      },
    });
  }

  const isHere = (file: Pick<ActiveUpload, 'place'>): boolean => keyOfPlace(file.place) === keyOfPlace(place);
  const errors = uploads.failed
    .filter(isHere)
    .map(({ name, words }) => words ?? t('The upload of {name} was interrupted. Attach it again.', { name }));
  return {
    accept: rules.accept,
    hint: [types, sizeHint].filter(Boolean).join(', '),
    uploads: uploads.running.filter(isHere),
    errors: [...new Set(errors)],
    add(files, room) {
      const problems = files.map((file, index) =>
        index < room ? validateFile(file) : t('There is no room for {name}.', { name: file.name }),
      );
      uploads.setFailed(
        place,
        files.flatMap(({ name }, index) => (problems[index] ? { name, words: problems[index] } : [])),
      );
      commitDefaults();
      for (const [index, file] of files.entries()) if (!problems[index]) start(file);
    },
  };
}

/** `.pdf` and `application/pdf` read as "PDF", and `image/*` as "image". */
function typeName(rule: string): string {
  return rule.endsWith('/*') ? rule.slice(0, -2) : rule.replace(/^.*[./]/, '').toUpperCase();
}

async function dataUrlOf(file: File): Promise<string> {
  const { name, type } = fileLabelsOf(file.name, file.type);
  const url = await new Promise<string>((resolve, reject) => {
    const reader = new FileReader();
    reader.onerror = () => reject(reader.error);
    reader.onload = () => resolve(String(reader.result));
    reader.readAsDataURL(file);
  });
  return `data:${type};name=${encodeURIComponent(name)};base64,${url.split(',')[1] ?? ''}`;
}
