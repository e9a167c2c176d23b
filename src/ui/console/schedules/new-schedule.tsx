import { Checkbox, Divider, Group, NativeSelect, TextInput } from '@mantine/core';
import { useInputState } from '@mantine/hooks';
import { type ReactNode, useMemo, useState } from 'react';
import { hasCode } from '../../../client/api-error.ts';
import type {
  OverlapPolicy,
  ScheduleDefinition,
  ScheduleTiming,
  WorkflowSummary,
} from '../../../client/resources/runs.ts';
import { OptionalSelect, Select } from '../../common/inputs/select.tsx';
import { humanize } from '../../i18n/formats.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { timeZones } from '../../i18n/time-zones.ts';
import { useApiMutation } from '../../live/queries.tsx';
import { useSession } from '../../session/session.ts';
import { InputForm } from '../common/workflow-input.tsx';
import { TimesPreview } from './next-times.tsx';

type InputSchema = WorkflowSummary['inputSchema'];
type Fields = { properties?: Record<string, { type?: unknown; title?: string }>; required?: string[] };

export function NewSchedule({
  workflow,
  onClose,
}: {
  workflow: WorkflowSummary;
  onClose(): void;
}): ReactNode {
  const { t, format } = useI18n();
  const { schedules } = useSession().client;
  const [name, setName] = useInputState('');
  const [timing, setTiming] = useState<TypedTiming>({
    repeat: 'daily',
    time: '09:00',
    every: '',
    cron: '',
    timeZone: format.timeZone,
  });
  const [overlap, setOverlap] = useState<OverlapPolicy>('queue');
  const [chosenCatchUp, chooseCatchUp] = useState<boolean>();
  const [chosenField, chooseField] = useState<string>();
  const mayCatchUp = overlap === 'allow' || overlap === 'queue';
  const textFields = Object.entries((workflow.inputSchema as Fields | null)?.properties ?? {}).flatMap(
    ([value, { type, title }]) => (type === 'string' ? { value, label: title ?? humanize(value) } : []),
  );
  const timeField = textFields.find(({ value }) => value === chosenField)?.value;
  const catchesUp = chosenCatchUp ?? timeField !== undefined;
  const schema = useMemo(() => omitField(workflow.inputSchema, timeField), [workflow.inputSchema, timeField]);

  const create = useApiMutation(async (input: unknown) => {
    const id = name.trim();
    if (id === '') throw new Error(t('Give the schedule a name.'));
    if (timing.time === '' && timing.repeat !== 'cron' && timing.repeat !== 'interval')
      throw new Error(t('Give a time of day.'));
    const missed = mayCatchUp && catchesUp ? 'all' : 'latest';
    const definition = { id, workflow: workflow.id, input, timeField, overlap, missed, ...toTiming(timing) };
    await schedules.create({ ...definition, revision: null } as ScheduleDefinition).catch((cause) => {
      if (hasCode(cause, 'version_conflict'))
        throw new Error(t('There is already a schedule named “{name}”.', { name: id }), { cause });
      // Drop the issues: they are about the fields above, which the input form cannot show.
      throw hasCode(cause, 'invalid_schedule') ? new Error(cause.message, { cause }) : cause;
    });
  });

  return (
    <>
      <TextInput label={t('Name')} required value={name} onChange={setName} />
      <TimingFields value={timing} onChange={setTiming} />
      <TimesPreview timing={isFilledIn(timing) ? toTiming(timing) : undefined} />
      <Group gap="sm" align="end">
        <Select
          flex="1 1 220px"
          label={t('If the last run is still open')}
          options={{
            queue: t('Wait for it to end'),
            skip: t('Skip this time'),
            allow: t('Start another'),
            cancel: t('Cancel it and start anew'),
          }}
          value={overlap}
          onChange={setOverlap}
        />
        {textFields.length > 0 && (
          <OptionalSelect
            flex="1 1 220px"
            label={t('Write the scheduled time into')}
            emptyLabel={t('No field')}
            options={textFields}
            value={timeField}
            onChange={chooseField}
          />
        )}
      </Group>
      {mayCatchUp && (
        <Checkbox
          label={t('Make up for every missed time')}
          description={t(
            'Otherwise, when several times have waited or were missed, only the latest starts a run.',
          )}
          checked={catchesUp}
          onChange={(event) => chooseCatchUp(event.currentTarget.checked)}
        />
      )}
      <Divider />
      <InputForm
        key={workflow.id}
        schema={schema}
        submitLabel={t('Create schedule')}
        onSubmit={(input) => create.mutateAsync(input, { onSuccess: onClose })}
      />
    </>
  );
}

/** The schedule fills that field in, so the form must not ask for it. */
function omitField(schema: InputSchema, field: string | undefined): InputSchema {
  if (!schema || !field) return schema;
  const { properties: { [field]: _, ...properties } = {}, required = [] } = schema as Fields;
  return { ...schema, properties, required: required.filter((each) => each !== field) } as typeof schema;
}

const cronDays = { daily: '* * *', weekdays: '* * mon-fri', weekly: '* * mon', monthly: '1 * *' };

interface TypedTiming {
  repeat: keyof typeof cronDays | 'interval' | 'cron';
  time: string;
  every: string;
  cron: string;
  timeZone: string;
}

function isFilledIn({ repeat, time, every, cron }: TypedTiming): boolean {
  return (repeat === 'interval' ? every : repeat === 'cron' ? cron : time).trim() !== '';
}

function toTiming(typed: TypedTiming): ScheduleTiming {
  const { repeat, time, every, cron, timeZone } = typed;
  if (repeat === 'interval') return { every };
  if (repeat === 'cron') return { cron, timeZone };
  const [hour, minute] = time.split(':').map(Number);
  return { cron: `${minute} ${hour} ${cronDays[repeat]}`, timeZone };
}

interface TimingFieldsProps {
  value: TypedTiming;
  onChange(value: TypedTiming): void;
}

function TimingFields({ value, onChange }: TimingFieldsProps): ReactNode {
  const { t } = useI18n();
  const { repeat } = value;
  const field = (name: keyof TypedTiming): object => ({
    flex: '1 1 150px',
    value: value[name],
    onChange: (event: { currentTarget: { value: string } }) =>
      onChange({ ...value, [name]: event.currentTarget.value }),
  });
  const repeats: Record<TypedTiming['repeat'], string> = {
    daily: t('Every day'),
    weekdays: t('Monday to Friday'),
    weekly: t('Every Monday'),
    monthly: t('First of the month'),
    interval: t('At an interval'),
    cron: t('By a cron pattern'),
  };
  return (
    <Group gap="sm" align="start">
      <NativeSelect
        label={t('Repeat')}
        data={Object.entries(repeats).map(([value, label]) => ({ value, label }))}
        {...field('repeat')}
      />
      {repeat === 'interval' && (
        <TextInput label={t('Interval')} placeholder="15 minutes" {...field('every')} />
      )}
      {repeat === 'cron' && (
        <TextInput label={t('Cron pattern')} placeholder="30 7 * * mon-fri" {...field('cron')} />
      )}
      {repeat in cronDays && <TextInput label={t('Time of day')} type="time" {...field('time')} />}
      {repeat !== 'interval' && (
        <NativeSelect label={t('Time zone')} data={timeZones(value.timeZone)} {...field('timeZone')} />
      )}
    </Group>
  );
}
