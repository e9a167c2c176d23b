import { Button, FileButton, Group, Radio, Stack, Text } from '@mantine/core';
import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { Upload } from 'lucide-react';
import { type ReactNode, useRef, useState } from 'react';
import {
  everywhere,
  type HolidayChoices,
  type HolidayFile,
  type HolidayQuestion,
  holidayFileLimits,
  type LeftOutHoliday,
} from '../../../../calendars/holidays/holiday-file.ts';
import { FormDialog } from '../../../common/dialogs/form-dialog.tsx';
import { Notice } from '../../../common/feedback/notice.tsx';
import { OptionalSelect } from '../../../common/inputs/select.tsx';
import { Muted } from '../../../common/layout/panel.tsx';
import { useI18n } from '../../../i18n/i18n.tsx';
import { useSession } from '../../../session/session.ts';
import classes from './holiday-import.module.css';

interface Props {
  /** The lines of the list that is being edited. */
  holidays: string[];
  onChange(holidays: string[]): void;
}

/** Fills the list from a file. Nothing is stored until the calendar is saved. */
export function HolidayImport(props: Props): ReactNode {
  const { t } = useI18n();
  const [file, setFile] = useState<File | null>(null);
  const [isDone, setDone] = useState(false);
  const forgetFile = useRef<() => void>(null);
  const close = (): void => {
    setFile(null);
    forgetFile.current?.();
  };
  return (
    <>
      <Group gap="xs">
        <FileButton accept=".ics,.ical,.csv,.tsv,.txt" resetRef={forgetFile} onChange={setFile}>
          {(button) => (
            <Button {...button} variant="default" size="xs" leftSection={<Upload size={14} />}>
              {t('Import from a file')}
            </Button>
          )}
        </FileButton>
        <Muted>{t('A calendar (.ics) or a table (.csv)')}</Muted>
      </Group>
      {isDone && <Notice>{t('The days are in the list. Save the calendar to keep them.')}</Notice>}
      {file && (
        <ImportDialog
          file={file}
          holidays={props.holidays.filter((line) => line.trim())}
          onClose={close}
          onChange={(holidays) => {
            props.onChange(holidays);
            setDone(true);
            close();
          }}
        />
      )}
    </>
  );
}

function ImportDialog({
  file,
  holidays,
  onChange,
  onClose,
}: Props & { file: File; onClose(): void }): ReactNode {
  const { t, format } = useI18n();
  const { client } = useSession();
  const [choices, setChoices] = useState<HolidayChoices>({});
  const [unticked, setUnticked] = useState<ReadonlySet<string>>(new Set());
  const [replaces, setReplaces] = useState(false);
  const query = useQuery({
    queryKey: ['holiday-file', file.name, file.size, file.lastModified, choices],
    async queryFn() {
      if (file.size > holidayFileLimits.maxLength)
        throw new Error(t('The file is larger than 1 MB. Use one with fewer years or regions.'));
      return client.calendar.readHolidays(await file.text(), choices);
    },
    placeholderData: keepPreviousData,
    retry: false,
    gcTime: 0,
    staleTime: Number.POSITIVE_INFINITY,
  });
  const found = query.data;
  const dates = (found?.holidays ?? []).map(({ date }) => date).filter((date) => !unticked.has(date));
  const isSettled = found?.questions.every(({ answer }) => answer !== null);
  const isReady = dates.length > 0 && !query.isFetching;
  const toggle = (date: string): void =>
    setUnticked(
      new Set(unticked.has(date) ? [...unticked].filter((each) => each !== date) : [...unticked, date]),
    );

  return (
    <FormDialog
      title={t('Import holidays')}
      submitLabel={replaces ? t('Replace the list') : t('Add to the list')}
      gap="sm"
      disabled={!isReady}
      mutation={{ isPending: query.isFetching, error: query.error }}
      onSubmit={() => isReady && onChange([...new Set([...(replaces ? [] : holidays), ...dates])].sort())}
      onClose={onClose}
    >
      <Muted>{file.name}</Muted>
      {found?.questions.map((question) => (
        <Question
          key={question.name}
          question={question}
          value={choices[question.name]}
          onChange={(answer) => setChoices({ ...choices, [question.name]: answer })}
        />
      ))}
      {found && isSettled && (
        <>
          {found.holidays.length === 0 ? (
            <Notice tone="warning">{t('The file has no days off.')}</Notice>
          ) : (
            <Stack gap={6}>
              <Text size="sm" fw={600} role="status">
                {t('Days off: {count}', { count: dates.length })}
              </Text>
              <ul className={classes.list} aria-label={t('Days off')}>
                {found.holidays.map(({ date, name }) => (
                  <li key={date}>
                    <label className={classes.day}>
                      <input type="checkbox" checked={!unticked.has(date)} onChange={() => toggle(date)} />
                      <span>{format.date(date)}</span> <span>{name}</span>
                    </label>
                  </li>
                ))}
              </ul>
              <Muted>
                {t('Untick any day on which people work.')}{' '}
                {found.repeatsUntil &&
                  t('Repeating holidays are included up to {date}.', {
                    date: format.date(found.repeatsUntil),
                  })}
              </Muted>
            </Stack>
          )}
          {found.leftOutCount > 0 && <LeftOut found={found} />}
          {found.holidays.length > 0 && holidays.length > 0 && (
            <Radio.Group
              label={t('The holidays that are in the list now')}
              value={replaces ? 'remove' : 'keep'}
              onChange={(value) => setReplaces(value === 'remove')}
            >
              <Group mt={6}>
                <Radio value="keep" label={t('Keep them')} />
                <Radio value="remove" label={t('Remove them')} />
              </Group>
            </Radio.Group>
          )}
        </>
      )}
    </FormDialog>
  );
}

interface QuestionProps {
  question: HolidayQuestion;
  value: string | undefined;
  onChange(answer: string | undefined): void;
}

function Question({ question: { name, choices, example = '' }, value, onChange }: QuestionProps): ReactNode {
  const { t } = useI18n();
  const labels: Record<HolidayQuestion['name'], string> = {
    region: t('Which region’s holidays do you want?'),
    dateOrder: t('Which comes first in “{example}”?', { example }),
    dateColumn: t('Which column has the days off?'),
    endDate: t('What does the end date mean?'),
  };
  const known = new Map<string, string>([
    [everywhere, t('Only the days that apply everywhere')],
    ['day-first', t('The day')],
    ['month-first', t('The month')],
    ['included', t('The last day off')],
    ['excluded', t('The day after the last day off')],
  ]);
  return (
    <OptionalSelect
      label={labels[name]}
      emptyLabel={t('Choose…')}
      options={choices.map((choice) => ({ value: choice, label: known.get(choice) ?? choice }))}
      value={value}
      onChange={onChange}
    />
  );
}

function LeftOut({ found: { leftOut, leftOutCount } }: { found: HolidayFile }): ReactNode {
  const { t } = useI18n();
  const reasons: Record<LeftOutHoliday['reason'], string> = {
    unreadable: t('Its date cannot be read.'),
    unsupported_rule: t('It repeats in a way that cannot be imported.'),
    unknown_zone: t('Its time zone is not known.'),
    too_long: t('It lasts more than a year.'),
    part_of_day: t('It covers only part of a day, and only whole days count.'),
    canceled: t('It is canceled.'),
    observance: t('The file says that it is not a day off.'),
    ended: t('It no longer repeats.'),
  };
  const rows = leftOut.map(({ line, text, name, reason }, key) => ({
    key,
    what: [line === null ? text : t('Line {line}: {text}', { line, text }), name],
    why: reasons[reason],
  }));
  return (
    <details className={classes.leftOut} open>
      <summary>{t('Left out: {count}', { count: leftOutCount })}</summary>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls */}
      <ul className={classes.list} aria-label={t('Left out')} tabIndex={0}>
        {rows.map(({ key, what, why }) => (
          <li key={key}>
            <div>{what.filter(Boolean).join(' · ')}</div>
            <Muted>{why}</Muted>
          </li>
        ))}
        {leftOutCount > rows.length && (
          <li>{t('And {count} more', { count: leftOutCount - rows.length })}</li>
        )}
      </ul>
    </details>
  );
}
