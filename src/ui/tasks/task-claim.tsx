import { Box, Button } from '@mantine/core';
import type { ReactNode } from 'react';
import { hasCode } from '../../client/api-error.ts';
import type { Task } from '../../client/types.ts';
import { Failure } from '../common/failure.tsx';
import { useChangeClaim } from './queries.ts';

export function TaskClaim({ task }: { task: Task }): ReactNode {
  const change = useChangeClaim(task.taskId);
  const action = task.actions.find((offered) => offered === 'claim' || offered === 'unclaim');
  if (!action) return null;
  // The task itself then shows who came first.
  const lostRace = hasCode(change.error, 'task_already_claimed', 'task_not_claimed', 'task_closed');
  return (
    <>
      <Button
        ms="auto"
        variant={action === 'claim' ? 'filled' : 'default'}
        loading={change.isPending}
        onClick={() => change.mutate(action)}
      >
        {action === 'claim' ? 'Claim' : 'Release'}
      </Button>
      {change.error && !lostRace && (
        <Box w="100%">
          <Failure error={change.error} />
        </Box>
      )}
    </>
  );
}
