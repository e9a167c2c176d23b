import { useEffect, useRef, useState } from 'react';
import { hasCode } from '../../../client/api-error.ts';
import { limits } from '../../../core/limits.ts';
import { isAccepted, labelsOf } from '../../../forms/file-types.ts';
import { fileFieldAt } from '../../../forms/files.ts';
import { explain } from '../../common/failure.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { useSession } from '../../session/session.ts';
import { useField, useForm } from '../contexts.ts';
import { fileSize } from '../file-size.ts';

export interface Upload {
  id: number;
  name: string;
  share: number;
  cancel(): void;
}

interface Uploads {
  accept?: string[];
  maxBytes?: number;
  uploads: Upload[];
  refusals: string[];
  /** Takes no more than `room` of the files. */
  add(files: readonly File[], room: number): void;
}

/** A larger file is uploaded where there is a task, since answers and drafts are small. */
const maxInlineBytes = 100_000;
const maxBytesWithoutTask = Math.floor(limits.maxPayloadBytes * 0.7);

/** Turns files into the values of the present field: references, or data URLs if it takes those. */
export function useUploads(takesDataUrl: boolean, onAdded: (value: string) => void): Uploads {
  const { t, format } = useI18n();
  const { client } = useSession();
  const { form, taskId } = useForm();
  const { path } = useField();
  const [uploads, setUploads] = useState<Upload[]>([]);
  const [refusals, setRefusals] = useState<string[]>([]);
  const running = useRef(new Set<AbortController>());
  const nextId = useRef(0);
  useEffect(
    () => () => {
      for (const controller of running.current) controller.abort();
    },
    [],
  );

  const rules = fileFieldAt(form, path) ?? {};
  const maxBytes = taskId
    ? rules.maxBytes
    : Math.min(rules.maxBytes ?? maxBytesWithoutTask, maxBytesWithoutTask);
  const refuse = (words: string): void => setRefusals((earlier) => [...new Set([...earlier, words])]);
  const tooLarge = (name: string, bytes: number): string =>
    t('{name} is too large. The limit is {size}.', { name, size: fileSize(bytes, format.locale) });

  function refusalOf(name: string, error: Error): string {
    const limit = hasCode(error, 'payload_too_large') && /(\d+) bytes/.exec(error.message)?.[1];
    if (limit) return tooLarge(name, Number(limit));
    if (hasCode(error, 'attachment_refused') && error.message.startsWith('This kind of file'))
      return t('{name} is of a type that is not accepted.', { name });
    return t('{name} could not be attached. {reason}', { name, reason: explain(t, error) });
  }

  async function send(file: File): Promise<void> {
    const { name } = file;
    const [id, controller] = [nextId.current++, new AbortController()];
    const { signal } = controller;
    const onProgress = (share: number): void =>
      setUploads((all) => all.map((upload) => (upload.id === id ? { ...upload, share } : upload)));
    try {
      const labels = labelsOf(name, file.type);
      if (rules.accept && !isAccepted(labels, rules.accept))
        return refuse(
          t('{name} is of a type that is not accepted. Use {types}.', {
            name,
            types: typeNames(rules.accept),
          }),
        );
      if (maxBytes !== undefined && file.size > maxBytes) return refuse(tooLarge(name, maxBytes));
      running.current.add(controller);
      setUploads((all) => [...all, { id, name, share: 0, cancel: () => controller.abort() }]);
      const value =
        !taskId || (takesDataUrl && file.size <= maxInlineBytes)
          ? await dataUrlOf(file, labels)
          : (await client.attachments.upload(taskId, { field: path, name, body: file, onProgress, signal }))
              .reference;
      if (!signal.aborted) onAdded(value);
    } catch (error) {
      if (!signal.aborted) refuse(refusalOf(name, error as Error));
    }
    running.current.delete(controller);
    setUploads((all) => all.filter((upload) => upload.id !== id));
  }

  const typeNames = (accept: string[]): string => format.list(accept.map(typeName), 'disjunction');

  return {
    accept: rules.accept,
    maxBytes,
    uploads,
    refusals,
    add(files, room) {
      setRefusals([]);
      for (const file of files.slice(0, room)) void send(file);
      for (const { name } of files.slice(room)) refuse(t('There is no room for {name}.', { name }));
    },
  };
}

/** `.pdf` and `application/pdf` read as "PDF", and `image/*` as "image". */
export function typeName(rule: string): string {
  return rule.endsWith('/*') ? rule.slice(0, -2) : rule.replace(/^.*[./]/, '').toUpperCase();
}

function dataUrlOf(file: File, { name, type }: { name: string; type: string }): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onerror = () => reject(reader.error);
    reader.onload = () =>
      resolve(
        `data:${type};name=${encodeURIComponent(name)};base64,${String(reader.result).split(',')[1] ?? ''}`,
      );
    reader.readAsDataURL(file);
  });
}
