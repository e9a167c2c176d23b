import { Button } from '@mantine/core';
import { Bell, Clock, Hourglass, type LucideIcon, UserRound, Workflow, Zap } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { Pending, PendingDelivery, PendingTask, Run, Waiting } from '../../../client/resources/runs.ts';
import { Panel } from '../../common/layout/panel.tsx';
import { humanize } from '../../i18n/formats.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { TaskLink } from '../../navigation/links.tsx';
import { currentState, useAssigneeText, workflowTitleOf } from '../../runs/labels.ts';
import { useRun, useRunTasks } from '../../runs/queries.ts';
import { type Localizer, useLocalizer } from '../../session/session.ts';
import { RunLink, RunStatusTag } from '../common/values.tsx';
import classes from './runs.module.css';
import { taskTitleOf } from './timeline/step-labels.ts';
import { subjectOf, type TimelineStep } from './timeline/steps.ts';

const shownAtATime = 8;

interface RunWaitsProps {
  run: Run;
  pending: Pending;
  steps: TimelineStep[];
}

/** Lists everything that a run is waiting for. */
export function RunWaits({ run, pending, steps }: RunWaitsProps): ReactNode {
  const localizer = useLocalizer();
  const { t, format } = localizer;
  const [shown, setShown] = useState(shownAtATime);
  const visibleTasks = useRunTasks(run.runId).data;
  const assigneeText = useAssigneeText();
  const waits = run.waitingFor ?? [];
  const limitOf = (wait?: Waiting): string | undefined =>
    wait?.until && t('Gives up {time}', { time: format.instant(wait.until) });

  function titleOf({ taskId, taskType }: PendingTask): ReactNode {
    const visible = visibleTasks?.find((task) => task.taskId === taskId);
    const step = steps.find(({ subjectId }) => subjectId === taskId);
    if (!visible) return step ? taskTitleOf(t, step) : humanize(taskType);
    return (
      <TaskLink inherit underline="always" taskId={taskId}>
        {visible.title}
      </TaskLink>
    );
  }

  const awaited = new Set(waits.flatMap(({ names }) => names));
  const sharedTypes = new Set(
    steps
      .filter(({ subjectId }) => awaited.has(`SharedTask:${subjectId}:Ended`))
      .map(({ opening }) => Object(opening.payload).taskType),
  );
  const tasks = pending.tasks.flatMap((task) => {
    const wait = waits.find(({ names }) => names.some((name) => subjectOf(name)?.id === task.taskId));
    // A run waits for a shared task under the id of its own wait, and not the task's.
    const isShared = !wait && sharedTypes.has(task.taskType);
    if (!wait && !isShared) return [];
    const facts = [
      isShared && t('Shared with other runs'),
      ...(task.quorum > 1 ? describeQuorum(localizer, task) : [assigneeText(task)]),
      t('Since {time}', { time: format.instant(task.since) }),
      task.dueDate && t('Due {time}', { time: format.instant(task.dueDate) }),
      limitOf(wait),
    ];
    return <Wait key={task.taskId} icon={UserRound} title={titleOf(task)} facts={facts} />;
  });
  const others = waits.flatMap((wait, index) => {
    const { kind, names, until, branch } = wait;
    const inBranch = branch && t('In the branch {branch}', { branch: branch.id });
    const key = String(index);
    if (kind === 'sleep') {
      const ending = until && t('Until {time}', { time: format.instant(until) });
      return <Wait key={key} icon={Clock} title={t('A timer')} facts={[ending, inBranch]} />;
    }
    if (kind === 'action') return [];
    const signals = names.filter((name) => !subjectOf(name)).map((name) => t('“{text}”', { text: name }));
    const children = names.map(subjectOf).flatMap((subject) => (subject?.kind === 'Run' ? subject.id : []));
    const lines = children.map((runId) => (
      <ChildWait key={key + runId} runId={runId} facts={[limitOf(wait), inBranch]} />
    ));
    const title = t('The signal {names}', { names: format.list(signals, 'disjunction') });
    if (signals.length > 0)
      lines.push(
        <Wait key={key} icon={Bell} title={title} facts={[limitOf(wait) ?? t('No time limit'), inBranch]} />,
      );
    return lines;
  });
  // A run does not wait for its dispatches, unless it needs their outcome in order to undo them.
  const deliveries = pending.deliveries
    .filter(({ kind }) => kind !== 'dispatch' || run.status === 'compensating')
    .map((delivery) => <DeliveryWait key={`step ${delivery.step}`} delivery={delivery} />);

  const place = run.queued ? [<PlaceWait key="place" position={run.queuePosition} />] : [];
  const all = [...place, ...deliveries, ...tasks, ...others];
  if (all.length === 0 && (run.status === 'stalled' || !run.served)) return null;
  return (
    <Panel title={t('Waiting for')}>
      <ul className={classes.waits}>
        {all.slice(0, shown)}
        {all.length === 0 && <Wait icon={Hourglass} title={t('A worker to take its next step')} facts={[]} />}
      </ul>
      {all.length > shown && (
        <Button variant="subtle" size="xs" onClick={() => setShown(shown + shownAtATime)}>
          {t('Show more')}
        </Button>
      )}
    </Panel>
  );
}

type Facts = (string | null | undefined | false)[];

/** The votes so far, and who can give the rest. */
function describeQuorum({ t, format, nameOf }: Localizer, task: PendingTask): Facts {
  const { approvals, quorum, rejections, voters, remainingUsers, roles, claimedBy } = task;
  const inRoles = roles
    .map(humanize)
    .map((role) =>
      voters.length > 0
        ? t('anyone in the role {role} except {people}', { role, people: format.list(voters.map(nameOf)) })
        : t('anyone in the role {role}', { role }),
    );
  const people = format.list([...[...new Set(remainingUsers)].map(nameOf), ...inRoles]);
  return [
    t('{approvals} of {quorum} approvals', { approvals, quorum }),
    rejections > 0 && t.count(rejections, '{count} rejection', '{count} rejections'),
    people ? t('Still to answer: {people}', { people }) : t('No one is left to answer'),
    claimedBy && t('With {people}', { people: nameOf(claimedBy) }),
  ];
}

interface WaitProps {
  icon: LucideIcon;
  title: ReactNode;
  facts: Facts;
  error?: string;
}

function Wait({ icon: Icon, title, facts, error }: WaitProps): ReactNode {
  return (
    <li>
      <Icon size={16} />
      <div>
        <strong>{title}</strong>
        <p>{facts.filter(Boolean).join(' · ')}</p>
        {error && <p className={classes.error}>{error}</p>}
      </div>
    </li>
  );
}

/** The server counts no further. */
const lastCountedPlace = 1000;

function PlaceWait({ position }: { position: number | null }): ReactNode {
  const { t } = useI18n();
  function place(number: number): string {
    if (number === 1) return t('Next in line');
    return number < lastCountedPlace
      ? t('Number {number} in line', { number })
      : t('Number {number} or later in line', { number });
  }
  const why = t('Its workflow allows only so many runs at once. It begins by itself when a place is free');
  return <Wait icon={Hourglass} title={t('Its turn')} facts={[position !== null && place(position), why]} />;
}

function ChildWait({ runId, facts }: { runId: string; facts: Facts }): ReactNode {
  const { t } = useI18n();
  const child = useRun(runId).data;
  const title = child ? (
    <>
      <RunLink runId={runId}>{child.title ?? workflowTitleOf(child)}</RunLink> <RunStatusTag run={child} />
    </>
  ) : (
    t('Not started yet')
  );
  return (
    <Wait icon={Workflow} title={title} facts={[t('Child run'), child && currentState(child), ...facts]} />
  );
}

function DeliveryWait({ delivery }: { delivery: PendingDelivery }): ReactNode {
  const { t, format } = useI18n();
  const { kind, target, standing, attempts, maxAttempts, nextAt, lastError } = delivery;
  const action = humanize(delivery.action ?? target);
  const tries = { attempts, max: maxAttempts ?? attempts };
  const progress = {
    running: t('Attempt {attempts} of {max} is under way', tries),
    scheduled:
      attempts > 0
        ? t('Attempt {attempts} of {max} did not succeed', tries)
        : t('No worker has taken it yet'),
    throttled: t('Waiting for its turn under a rate limit. This uses up no attempt'),
    held: t('Behind an earlier step'),
    exhausted: t.count(attempts, 'Gave up after {count} attempt', 'Gave up after {count} attempts'),
  };
  const title = kind === 'undo' ? t('Undo: {action}', { action }) : action;
  const when = nextAt && { time: format.instant(nextAt) };
  const nextTry =
    when &&
    (standing === 'throttled' ? t('Not before {time}', when) : attempts > 0 && t('Next try {time}', when));
  return (
    <Wait icon={Zap} title={title} facts={[target, progress[standing], nextTry]} error={lastError?.message} />
  );
}
