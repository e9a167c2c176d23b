import { Alert } from '@mantine/core';
import type { ReactNode } from 'react';
import type { Task } from '../../client/types.ts';
import { DemoHint } from '../session/demo-hint.tsx';
import { useSession } from '../session/session.ts';

/** Says why the task cannot be answered, which may come about while its form is open. */
export function TaskNotice({ task }: { task: Task }): ReactNode {
  const { me, nameOf } = useSession();
  const { status, claimedBy, completedBy, createdBy } = task;
  if (completedBy === me.userId) {
    return (
      <>
        <Alert color="teal">Your answer is recorded.</Alert>
        <DemoHint view="requests" next={({ userId }) => userId === createdBy}>
          {(name) => `The workflow has moved on. See what ${name} sees now.`}
        </DemoHint>
      </>
    );
  }
  if (completedBy) return <Alert color="gray">{nameOf(completedBy)} has completed this task.</Alert>;
  if (status === 'canceled') return <Alert color="gray">This task was canceled and needs no answer.</Alert>;
  if (status === 'expired') return <Alert color="gray">This task expired before anyone answered it.</Alert>;
  if (!claimedBy || claimedBy === me.userId) return null;
  return (
    <Alert color="yellow">
      {nameOf(claimedBy)} has claimed this task. No one else can answer until it is released.
    </Alert>
  );
}
