import { Group, SimpleGrid, Stack } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { type ReactNode, type Ref, useState } from 'react';
import type { DeadLetterConditions } from '../../../client/resources/runs.ts';
import { OptionalSelect } from '../../common/inputs/select.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { useSession } from '../../session/session.ts';
import {
  FiltersButton,
  readFilters,
  setFilter,
  TimeFilter,
  WordsFilter,
  WorkflowFilter,
} from '../common/route-filters.tsx';

export function readLetterFilters(params: URLSearchParams): DeadLetterConditions {
  return readFilters(params, ['runId', 'search', 'target', 'workflow', 'error'], ['deadFrom', 'deadBefore']);
}

export function LetterFilters({
  conditions,
  ref,
}: {
  conditions: DeadLetterConditions;
  ref: Ref<HTMLFormElement>;
}): ReactNode {
  const { t } = useI18n();
  const { deadLetters } = useSession().client;
  const { runId, search, target, ...others } = conditions;
  const count = Object.keys(others).length;
  const [isOpen, setOpen] = useState(count > 0);
  // Not under 'runs': a count is too costly to repeat whenever some run moves.
  const counted = useQuery({
    queryKey: ['letter targets', runId],
    queryFn: () => deadLetters.count({ runId }),
  }).data;
  const targets = new Set([
    ...(counted?.targets ?? []).map((each) => each.target),
    ...(target ? [target] : []),
  ]);
  return (
    <form ref={ref} noValidate onSubmit={(event) => event.preventDefault()}>
      <Stack gap="xs">
        <Group gap="xs">
          <WordsFilter
            flex="2 1 220px"
            name="search"
            label={t('Search dead letters')}
            placeholder={t('Request, requester, receiver or error')}
            value={search}
          />
          <OptionalSelect
            flex="1 1 160px"
            size="xs"
            aria-label={t('Receiver')}
            emptyLabel={t('Any receiver')}
            value={target}
            onChange={(chosen) => setFilter('target', chosen)}
            options={[...targets].sort()}
          />
          <FiltersButton count={count} isOpen={isOpen} onChange={setOpen} />
        </Group>
        {isOpen && (
          <SimpleGrid cols={{ base: 1, xs: 2 }} spacing="xs" verticalSpacing="xs">
            <WorkflowFilter value={others.workflow} />
            <WordsFilter name="error" label={t('Words in the error')} value={others.error} />
            <TimeFilter name="deadFrom" label={t('Failed from')} value={others.deadFrom} />
            <TimeFilter name="deadBefore" label={t('Failed before')} value={others.deadBefore} />
          </SimpleGrid>
        )}
      </Stack>
    </form>
  );
}
