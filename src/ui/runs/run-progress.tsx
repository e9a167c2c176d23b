import { Alert, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import type { Run, RunStatus } from '../../client/types.ts';
import { Panel } from '../common/panel.tsx';
import { DemoHint } from '../session/demo-hint.tsx';
import { useSession } from '../session/session.ts';
import { currentState } from './run-facts.tsx';

// A starter is not given the error, which may hold what others answered.
const troubles: Partial<Record<RunStatus, string>> = {
  stalled: 'This is held up by a fault. Nothing is lost, and an operator can get it going again.',
  failed: 'This could not be finished. An operator can see why.',
};

/** Where the run stands, and what is wrong if anything is. */
export function RunProgress({ run }: { run: Run }): ReactNode {
  const { me } = useSession();
  const state = currentState(run);
  const trouble = run.error?.message ?? troubles[run.status];
  // A starter is not told what the run waits for, so the hint goes by its state.
  const seemsToWait = run.status === 'running' && (state === null || /wait/i.test(state));
  return (
    <>
      {state && (
        <Panel title="Progress">
          <Text size="lg" fw={600} aria-live="polite">
            {state}
          </Text>
        </Panel>
      )}
      {trouble && <Alert color={run.status === 'stalled' ? 'orange' : 'red'}>{trouble}</Alert>}
      {!run.served && (
        <Alert color="orange">
          No live worker can execute version {run.version} of this workflow. Nothing is lost, and it goes on
          when one starts.
        </Alert>
      )}
      {seemsToWait && run.startedBy.userId === me.userId && (
        <DemoHint
          view="inbox"
          next={({ roles = [], rights = [] }) => roles.length > 0 && rights.includes('tasks:work')}
        >
          {(name) => `Waiting for a person? Look in ${name}'s inbox, here or in a second tab.`}
        </DemoHint>
      )}
    </>
  );
}
