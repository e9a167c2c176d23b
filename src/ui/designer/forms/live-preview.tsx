import { Stack, TextInput } from '@mantine/core';
import { useDebouncedValue } from '@mantine/hooks';
import {
  memo,
  type ReactNode,
  type SyntheticEvent,
  useDeferredValue,
  useEffect,
  useId,
  useMemo,
  useRef,
  useState,
} from 'react';
import { outcomeOf } from '../../../forms/decision.ts';
import type { Form } from '../../../forms/form.ts';
import { attempt, listOf } from '../../../forms/json.ts';
import { presentForm } from '../../../forms/present/present.ts';
import { ErrorBoundary } from '../../common/feedback/error-boundary.tsx';
import { Notice } from '../../common/feedback/notice.tsx';
import { EmptyState } from '../../common/feedback/states.tsx';
import { Select } from '../../common/inputs/select.tsx';
import { Disclosure } from '../../common/layout/panel.tsx';
import { Values } from '../../common/values/values.tsx';
import { SchemaForm } from '../../forms/schema-form.tsx';
import { humanize } from '../../i18n/formats.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { useDesign } from './design.ts';
import { useDropArea } from './dragging.tsx';
import classes from './form-designer.module.css';
import type { FormField, FormUse, Outline } from './model/outline.ts';
import { sampleContextOf, samplesOf, useSampleBackend, withSampleRows } from './samples.ts';

const typingPauseMs = 250;

/** The form as the inbox draws it. Clicking a field selects it. */
export function LivePreview(): ReactNode {
  const { t, format } = useI18n();
  const { outline, use, values, selected, selection, select } = useDesign();
  const { setNodeRef, isOver } = useDropArea('preview');
  const id = useId();
  const stage = useRef<HTMLDivElement>(null);
  const [chosen, setChosen] = useState('all');
  const [typed, setTyped] = useState<Record<string, string>>({});

  const roles = [
    ...new Set(outline.fields.flatMap(({ ui }) => listOf(ui.at('ui:visibleTo').value).map(String))),
  ];
  const viewers = [
    { value: 'all', label: t('Someone who sees everything') },
    ...roles.map((role) => ({ value: `role:${role}`, label: humanize(role) })),
    { value: 'none', label: t('Someone with none of these roles') },
  ];
  const viewer = roles.length > 0 && viewers.some(({ value }) => value === chosen) ? chosen : 'all';
  const samples = use === 'task' ? samplesOf(outline.form, values, typed) : [];
  // As text, so that a new check or selection draws nothing again.
  const [paused] = useDebouncedValue(
    JSON.stringify([withSampleRows(outline), sampleContextOf(samples)]),
    typingPauseMs,
  );
  const wanted = useDeferredValue(paused);
  const form = useMemo(() => {
    const [stored, context] = JSON.parse(wanted) as [Form, Record<string, unknown>];
    const held = viewer === 'all' ? viewer : viewer === 'none' ? [] : [viewer.slice('role:'.length)];
    return attempt(
      () =>
        presentForm(stored, context, { roles: held, locale: format.locale, timeZone: format.timeZone }).form,
    );
  }, [wanted, viewer, format]);

  const scrolledFor = useRef(0);
  useEffect(() => {
    const drawn = [...(stage.current?.querySelectorAll<HTMLElement>('[data-key]') ?? [])];
    const marked = drawn.filter(
      (element) => selected && element.dataset.key?.replace(/\[\d+\]/g, '') === keyOf(selected),
    );
    const outermost = marked.filter(
      (element) => !marked.some((other) => other !== element && other.contains(element)),
    );
    for (const element of drawn) element.toggleAttribute('data-selected', outermost.includes(element));
    const scroller = stage.current?.closest<HTMLElement>(`.${classes.preview}`);
    if (!outermost[0] || scrolledFor.current === selection.serial) return;
    scrolledFor.current = selection.serial;
    // Where the columns are stacked, this would scroll the settings out of sight.
    if (scroller && scroller.scrollHeight > scroller.clientHeight)
      outermost[0].scrollIntoView({ block: 'nearest' });
  });

  function selectAt({ target }: SyntheticEvent): void {
    const field = fieldAround(outline, target as Element);
    if (!field || field === selected) return;
    scrolledFor.current = selection.serial + 1;
    select(field.path);
  }

  const isEmpty = outline.takesFields && outline.fields.length === 0;
  const broken = (
    <Notice tone="warning">{t('The preview will catch up when the form has no problems.')}</Notice>
  );
  return (
    <section ref={setNodeRef} className={classes.preview} aria-labelledby={id}>
      <div className={classes.previewBar}>
        <div id={id} className={classes.heading}>
          {t('Preview')}
        </div>
        {roles.length > 0 && (
          <Select
            size="xs"
            label={t('View as')}
            className={classes.viewAs}
            options={viewers}
            value={viewer}
            onChange={setChosen}
          />
        )}
      </div>
      {samples.length > 0 && (
        <Disclosure summary={t('Sample values')}>
          <Stack gap="xs" mb="sm">
            {samples.map(({ name, label, text }) => (
              <TextInput
                key={name}
                size="xs"
                label={label}
                value={text}
                onChange={({ currentTarget }) => setTyped({ ...typed, [name]: currentTarget.value })}
              />
            ))}
          </Stack>
        </Disclosure>
      )}
      {/* biome-ignore lint/a11y: the list of fields does this for a keyboard */}
      <div ref={stage} className={classes.stage} data-over={isOver || undefined} onClick={selectAt}>
        {isEmpty ? (
          <EmptyState title={t('No fields yet')}>
            {t('Add a field, and you will see the form here.')}
          </EmptyState>
        ) : (
          // What was typed into the preview may not fit the changed form, so it starts again.
          <ErrorBoundary key={wanted + viewer} fallback={broken}>
            {form ? <TriedForm form={form} use={use} /> : broken}
          </ErrorBoundary>
        )}
      </div>
      {selected && isConditional(selected) && (
        <div className={classes.previewHint}>
          <Notice>
            {t('“{name}” shows only while its condition holds. Answer the preview to see it.', {
              name: selected.label,
            })}
          </Notice>
        </div>
      )}
    </section>
  );
}

function isConditional({ ui, holder: { owner } }: FormField): boolean {
  return ui.at('ui:displayIf').value !== undefined || (!!owner && isConditional(owner));
}

const keyOf = ({ path }: FormField): string => path.filter((key) => typeof key === 'string').join('.');

function fieldAround({ fields }: Outline, target: Element): FormField | undefined {
  for (
    let at = target.closest<HTMLElement>('[data-key]');
    at;
    at = at.parentElement?.closest('[data-key]') ?? null
  ) {
    const key = at.dataset.key?.replace(/\[\d+\]/g, '');
    const found = fields.find((field) => keyOf(field) === key);
    if (found) return found;
  }
  return undefined;
}

const TriedForm = memo(({ form, use }: { form: Form; use: FormUse }): ReactNode => {
  const { t } = useI18n();
  const backend = useSampleBackend(form);
  const [sent, setSent] = useState<{ data: unknown }>();
  const outcomes = {
    approved: t('This answer would approve. Nothing was sent.'),
    rejected: t('This answer would reject. Nothing was sent.'),
    completed: t('The form is complete. Nothing was sent.'),
  };
  return (
    <Stack gap="sm" onChange={() => setSent(undefined)}>
      <SchemaForm
        form={form}
        backend={backend}
        withoutDecision={use === 'request'}
        submitLabel={use === 'request' ? t('Send request') : t('Submit')}
        onSubmit={async (data) => setSent({ data })}
      />
      {sent && (
        <>
          <Notice tone="success">
            {outcomes[use === 'task' ? outcomeOf(form, sent.data) : 'completed']}
          </Notice>
          <Values value={sent.data} form={form} backend={backend} />
        </>
      )}
    </Stack>
  );
});
