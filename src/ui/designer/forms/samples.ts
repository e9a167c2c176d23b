import { useMemo } from 'react';
import type { Attachment } from '../../../client/resources/attachments.ts';
import type { ValueChoice } from '../../../documents/values.ts';
import type { Form } from '../../../forms/form.ts';
import { attempt, type JsonObject, listOf } from '../../../forms/json.ts';
import { readsOf, slotsOf } from '../../../forms/templates.ts';
import type { FormBackend } from '../../common/values/form-backend.ts';
import { withValue } from '../../forms/model/paths.ts';
import { humanize } from '../../i18n/formats.ts';
import { usePreviewBackend } from '../catalog.ts';
import { defaultOf, type Outline } from './model/outline.ts';

// What stands in for a real task in the preview.

/** A value of the task's context that the form's templates read. */
interface Sample {
  name: string;
  path: string[];
  label: string;
  text: string;
  isText: boolean;
}

const maxSamples = 50;

export function samplesOf(form: Form, values: ValueChoice[], typed: Record<string, string>): Sample[] {
  const slots = attempt(() => slotsOf(form)) ?? [];
  const reads = slots.flatMap(({ found, kind }) =>
    (attempt(() => readsOf(form, found)) ?? []).map((path) => ({ path, kind })),
  );
  const named = new Map(
    reads
      .filter(({ path }) => path.length > 0)
      .map((read) => [['contextData', ...read.path].join('.'), read]),
  );
  return [...named].slice(0, maxSamples).map(([name, { path, kind }]) => {
    const known = values.find(({ expression }) => expression === name);
    const label = known?.label ?? path.map(humanize).join(' › ');
    const { type, format, enum: options } = known?.schema ?? {};
    const examples: Record<string, string> = {
      number: '100',
      integer: '100',
      boolean: 'true',
      date: '2030-01-31',
      'date-time': '2030-01-31T09:00:00Z',
    };
    const example =
      kind === 'source'
        ? '["A", "B"]'
        : (listOf(options)[0] ?? examples[String(format)] ?? examples[String(type)] ?? label);
    return { name, path, label, text: typed[name] ?? String(example), isText: type === 'string' };
  });
}

export function sampleContextOf(samples: Sample[]): JsonObject {
  const read = ({ text, isText }: Sample): unknown =>
    isText ? text : (attempt(() => JSON.parse(text)) ?? text);
  return samples.reduce<unknown>(
    (context, sample) => withValue(context, sample.path, read(sample)),
    {},
  ) as JsonObject;
}

/** A list that starts empty gets one row, since its fields could not be seen otherwise. */
export function withSampleRows(outline: Outline): Form {
  const depth = outline.root.schema.path.length;
  const jsonSchema = outline.fields
    .filter((field) => field.kind === 'rows' && defaultOf(outline, field).value === undefined)
    .reduce<unknown>(
      (whole, { schema }) => withValue(whole, [...schema.path.slice(depth), 'default'], [{}]),
      outline.form.jsonSchema,
    );
  return { ...outline.form, jsonSchema: jsonSchema as JsonObject };
}

/** Look-ups search the real lists, and files stay in the browser. */
export function useSampleBackend(form: Form): FormBackend {
  const backend = usePreviewBackend(form);
  return useMemo((): FormBackend => {
    const files = new Map<string, { name: string; body: Blob }>();
    const first = Date.now();
    return {
      ...backend,
      async upload(file) {
        const reference = `attachment:00000000-0000-4000-8000-${(first + files.size).toString(16).padStart(12, '0')}`;
        files.set(reference, file);
        return { reference };
      },
      async describeFile(reference) {
        const file = files.get(reference);
        return {
          reference,
          name: file?.name,
          type: file?.body.type,
          size: file?.body.size,
          removedAt: null,
        } as Attachment;
      },
      download: async (reference) => new Response(files.get(reference)?.body),
    };
  }, [backend]);
}
