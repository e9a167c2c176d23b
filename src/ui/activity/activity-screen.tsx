import { Button, Group, Stack, Title } from '@mantine/core';
import { useMutation } from '@tanstack/react-query';
import { Activity, Download } from 'lucide-react';
import { type ReactNode, useMemo } from 'react';
import { unreachable } from '../../client/api-error.ts';
import type { ActivityEntry, HistoryAction } from '../../client/resources/tasks.ts';
import { groupBy } from '../../core/collections.ts';
import { errorMessage } from '../common/feedback/notice.tsx';
import { EmptyState, Loaded } from '../common/feedback/states.tsx';
import { useToast } from '../common/feedback/toasts.tsx';
import { ActionMenu } from '../common/inputs/action-menu.tsx';
import { Select } from '../common/inputs/select.tsx';
import { Page } from '../common/layout/page.tsx';
import { ShowMore } from '../common/layout/paged-list.tsx';
import { saveFile } from '../common/values/file-link.tsx';
import { useNow } from '../common/values/time.tsx';
import { useI18n } from '../i18n/i18n.tsx';
import { usePagedQuery } from '../live/queries.tsx';
import { TaskLink } from '../navigation/links.tsx';
import { hrefOf, navigate, useRoute } from '../navigation/route.ts';
import { useSession } from '../session/session.ts';
import { visibleActions } from '../task/history/describe-entry.ts';
import { HistoryEntry, HistoryList } from '../task/history/history-entry.tsx';

export function ActivityScreen(): ReactNode {
  const { t } = useI18n();
  const { client } = useSession();
  const everything = { value: 'all', label: t('Everything'), action: visibleActions };
  const topics: { value: string; label: string; action: HistoryAction[] }[] = [
    everything,
    { value: 'decisions', label: t('Decisions'), action: ['voted', 'completed', 'canceled', 'expired'] },
    { value: 'comments', label: t('Comments'), action: ['commented'] },
    {
      value: 'handovers',
      label: t('Handovers'),
      action: ['assigned', 'delegated', 'delegation_ended', 'reassigned', 'escalated'],
    },
    { value: 'send-backs', label: t('Send-backs and replies'), action: ['sent_back', 'replied', 'resumed'] },
    { value: 'attention', label: t('Stuck tasks'), action: ['attention_needed', 'attention_cleared'] },
  ];
  const [, chosen] = useRoute().path;
  const { value: topic, action } = topics.find(({ value }) => value === chosen) ?? everything;
  const query = usePagedQuery(['activity', topic], (cursor) => client.tasks.activity({ action, cursor }));
  const controls = (
    <Group gap={8}>
      <Select
        size="xs"
        aria-label={t('Show')}
        options={topics.map(({ value, label }) => ({ value, label }))}
        value={topic}
        onChange={(topic) => navigate(hrefOf(['activity', topic]))}
      />
      <ExportMenu />
    </Group>
  );
  return (
    <Page title={t('Activity')} maxWidth={760} aside={controls}>
      <Stack gap="lg" mt="xs">
        <Loaded query={query}>
          {(entries) =>
            entries.length > 0 || query.hasNextPage ? (
              <Days entries={entries} />
            ) : (
              <EmptyState icon={Activity} title={t('Nothing has happened yet')}>
                {t('What people do on the tasks that you can see appears here.')}
              </EmptyState>
            )
          }
        </Loaded>
        <ShowMore query={query} />
      </Stack>
    </Page>
  );
}

function Days({ entries }: { entries: ActivityEntry[] }): ReactNode {
  const { t, format } = useI18n();
  const now = useNow();
  const { days, times } = useMemo(
    () => ({
      days: new Intl.DateTimeFormat(format.locale, { dateStyle: 'full', timeZone: format.timeZone }),
      times: new Intl.DateTimeFormat(format.locale, { timeStyle: 'short', timeZone: format.timeZone }),
    }),
    [format],
  );
  const byDay = groupBy(entries, ({ at }) => days.format(new Date(at)));
  return Array.from(byDay, ([day, ofDay]) => (
    <div key={day}>
      <Title
        order={2}
        fz="xs"
        c="dimmed"
        pb={6}
        mb="sm"
        style={{ borderBottom: '1px solid var(--bf-border)' }}
      >
        {day === days.format(now) ? t('Today') : day}
      </Title>
      <HistoryList>
        {ofDay.map((entry) => (
          <HistoryEntry
            key={`${entry.taskId} ${entry.historyId}`}
            entry={entry}
            time={<time dateTime={entry.at}>{times.format(new Date(entry.at))}</time>}
            subject={
              <TaskLink taskId={entry.taskId} size="sm" lh="24px" display="inline-block">
                {entry.title}
              </TaskLink>
            }
          />
        ))}
      </HistoryList>
    </div>
  ));
}

/** Downloads the audit trail through the client, because a plain link would not carry a token. */
function ExportMenu(): ReactNode {
  const { t } = useI18n();
  const { client } = useSession();
  const toast = useToast();
  const download = useMutation({
    async mutationFn(format: 'csv' | 'json') {
      const response = await client.tasks.exportAudit({ format });
      // An interrupted export must not be saved as if it were complete.
      saveFile(await response.blob().catch(() => Promise.reject(unreachable())), `audit.${format}`);
    },
    onError: (error) => toast({ tone: 'danger', text: errorMessage(t, error) }),
  });
  const actions = [
    { label: t('For a spreadsheet (CSV)'), run: () => download.mutate('csv') },
    { label: t('For a program (JSON)'), run: () => download.mutate('json') },
  ];
  return (
    <ActionMenu actions={actions}>
      <Button variant="default" size="xs" leftSection={<Download size={14} />} loading={download.isPending}>
        {t('Export the audit trail')}
      </Button>
    </ActionMenu>
  );
}
