import { Button, Group, Text } from '@mantine/core';
import { Play, Workflow } from 'lucide-react';
import { type ReactNode, useRef, useState } from 'react';
import type { WorkflowSummary } from '../../../client/resources/runs.ts';
import { EmptyState } from '../../common/feedback/states.tsx';
import { SmallButton } from '../../common/inputs/small-button.ts';
import { validateFields } from '../../common/inputs/use-submit-guard.ts';
import { ListDetail } from '../../common/layout/page.tsx';
import { ListRow, PagedList } from '../../common/layout/paged-list.tsx';
import { RelativeTime } from '../../common/values/time.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { hrefOf, navigate, useRoute } from '../../navigation/route.ts';
import { currentState, workflowTitleOf } from '../../runs/labels.ts';
import { useRuns, useStartRun } from '../../runs/queries.ts';
import { useSession } from '../../session/session.ts';
import { RunStatusTag, useActorNames } from '../common/values.tsx';
import { InputForm, WorkflowDialog } from '../common/workflow-input.tsx';
import { BulkRepair } from './repair.tsx';
import { RunDetail } from './run-detail.tsx';
import { RunFilters, readRunFilters } from './run-filters.tsx';

export function RunsScreen(): ReactNode {
  const { t } = useI18n();
  const { may } = useSession();
  const { path, params } = useRoute();
  const selected = path[1];
  const conditions = readRunFilters(params);
  const isFiltered = Object.keys(conditions).length > 0;
  const runs = useRuns(conditions);
  const nameOf = useActorNames();
  const [isStarting, setStarting] = useState(false);
  const [timesCleared, setTimesCleared] = useState(0);
  const filters = useRef<HTMLFormElement>(null);
  const clear = (): void => {
    navigate(hrefOf(path));
    setTimesCleared(timesCleared + 1);
  };
  const empty = isFiltered ? (
    <EmptyState title={t('No run matches')}>{t('Try other words, or fewer filters.')}</EmptyState>
  ) : (
    <EmptyState title={t('No runs yet')}>{t('Runs appear here as they are started.')}</EmptyState>
  );
  return (
    <>
      <ListDetail
        title={t('Runs')}
        selected={selected}
        backHref={hrefOf(['runs'], params)}
        aside={
          may('runs:start') && (
            <SmallButton leftSection={<Play size={14} />} onClick={() => setStarting(true)}>
              {t('Start a run')}
            </SmallButton>
          )
        }
        controls={
          <>
            <RunFilters ref={filters} key={timesCleared} conditions={conditions} />
            {isFiltered && (
              <Group justify="space-between" gap={0} mt={6} mx={-8}>
                <Button size="compact-sm" fz="xs" variant="subtle" onClick={clear}>
                  {t('Clear filters')}
                </Button>
                <BulkRepair conditions={conditions} areComplete={() => validateFields(filters.current)} />
              </Group>
            )}
          </>
        }
        list={
          <PagedList query={runs} empty={empty}>
            {(run) => (
              <ListRow
                key={run.runId}
                href={hrefOf(['runs', run.runId], params)}
                current={run.runId === selected}
                title={run.title ?? workflowTitleOf(run)}
                tag={<RunStatusTag run={run} />}
              >
                <Text span inherit truncate flex={1}>
                  {[run.key, nameOf(run.startedBy), currentState(run)].filter(Boolean).join(' · ')}
                </Text>
                <RelativeTime at={run.createdAt} />
              </ListRow>
            )}
          </PagedList>
        }
      >
        {selected ? (
          <RunDetail runId={selected} />
        ) : (
          <EmptyState icon={Workflow} title={t('No run is selected')}>
            {t('Choose one to see what it is waiting for, and what it has done.')}
          </EmptyState>
        )}
      </ListDetail>
      {isStarting && (
        <WorkflowDialog title={t('Start a run')} onClose={() => setStarting(false)}>
          {(workflow) => (
            <StartForm key={workflow.id} workflow={workflow} onClose={() => setStarting(false)} />
          )}
        </WorkflowDialog>
      )}
    </>
  );
}

function StartForm({ workflow, onClose }: { workflow: WorkflowSummary; onClose(): void }): ReactNode {
  const { t } = useI18n();
  const start = useStartRun(workflow.id, (runId) => {
    onClose();
    navigate(hrefOf(['runs', runId]));
  });
  return <InputForm schema={workflow.inputSchema} submitLabel={t('Start')} onSubmit={start.mutateAsync} />;
}
