import { Button, Checkbox, Stack, Text } from '@mantine/core';
import { type UseQueryResult, useQuery } from '@tanstack/react-query';
import { CircleSlash } from 'lucide-react';
import { type ReactNode, useId, useState } from 'react';
import type { RestartPage } from '../../../../client/resources/restarts.ts';
import { Dialog } from '../../../common/dialogs/dialog.tsx';
import { FormDialog } from '../../../common/dialogs/form-dialog.tsx';
import { Notice } from '../../../common/feedback/notice.tsx';
import { Loaded } from '../../../common/feedback/states.tsx';
import { OptionalSelect } from '../../../common/inputs/select.tsx';
import { Muted } from '../../../common/layout/panel.tsx';
import { useI18n } from '../../../i18n/i18n.tsx';
import { readOnce, useApiMutation } from '../../../live/queries.tsx';
import { useSession } from '../../../session/session.ts';
import classes from '../runs.module.css';
import { refusalTexts, stepTitle } from './labels.ts';
import { Listed, Plan } from './plan.tsx';
import { type RestartRequest, useRequestFields } from './use-request-fields.tsx';

/** The most runs that one dialog takes. */
export const maxRestarted = 1000;
const runsPerRequest = 50;

type Totals = Omit<RestartPage, 'nextCursor'>;

type Choice = { from?: string; retry?: string };

interface Props {
  /** Says which runs are left out. */
  note?: string;
  /** Finds the runs, the newest first, and one more than `maxRestarted` if there are more. */
  findRuns(): Promise<{ runId: string }[]>;
  onClose(): void;
}

/** The runs are found once, so that exactly those which were previewed are restarted. */
export function BulkRestartDialog({ note, findRuns, onClose }: Props): ReactNode {
  const { t } = useI18n();
  const { runs } = useSession().client;
  const id = useId();
  const request = useRequestFields();
  const [choice, setChoice] = useState<Choice>({});
  const [handled, setHandled] = useState(0);
  const found = useQuery({ queryKey: ['restart', id], queryFn: findRuns, ...readOnce });
  // The oldest first, so that under a limit they keep their order.
  const runIds = found.data
    ?.slice(0, maxRestarted)
    .map(({ runId }) => runId)
    .reverse();
  const usual = usePreview(id, runIds, {});
  const preview = usePreview(id, runIds, choice);
  const restart = useApiMutation((entered: RestartRequest) => {
    const chosen = preview.data?.restarted.map(({ runId }) => runId) ?? [];
    return inParts(chosen, (runIds, done) => {
      setHandled(done);
      return runs.restartAll({ runIds }, { ...entered, ...choice });
    });
  });

  const title = t('Restart several runs');
  const hasMore = (found.data?.length ?? 0) > maxRestarted;
  if (restart.data) {
    const { restarted, skipped } = restart.data;
    return (
      <Dialog title={title} size="lg" onClose={onClose}>
        <Stack fz="sm">
          <Notice tone={restarted.length > 0 ? 'success' : 'neutral'}>
            {t.count(restarted.length, 'Restarted {count} run.', 'Restarted {count} runs.')}{' '}
            {hasMore && t('More runs match. Do this again for the rest.')}
          </Notice>
          <Skipped skipped={[...(preview.data?.skipped ?? []), ...skipped]} />
          <Button data-autofocus ms="auto" onClick={onClose}>
            {t('Done')}
          </Button>
        </Stack>
      </Dialog>
    );
  }

  const count = preview.data?.restarted.length ?? 0;
  const named = usual.data?.steps.filter(({ name }) => name !== '') ?? [];
  // A run restarts from its first step of a name, and the stages of an approval may share that.
  const choices = new Map<string, string>();
  for (const step of named) if (!choices.has(step.name)) choices.set(step.name, stepTitle(t, step));
  return (
    <FormDialog
      title={title}
      size="lg"
      fz="sm"
      submitLabel={count > 0 ? t.count(count, 'Restart {count} run', 'Restart {count} runs') : t('Restart')}
      cancelLabel={t('Go back')}
      destructive={preview.data?.steps.some(({ doubles }) => doubles)}
      disabled={count === 0}
      mutation={restart}
      onSubmit={() => request.submit(restart.mutate)}
      onClose={onClose}
    >
      <Text inherit>
        {t(
          'Each gets a new run, which goes on with what it has achieved. Remove the cause first, or they will end in the same way.',
        )}{' '}
        {note}
      </Text>
      {choices.size > 0 && (
        <OptionalSelect
          label={t('Restart from')}
          emptyLabel={t('Where each stopped')}
          options={Array.from(choices, ([value, label]) => ({ value, label }))}
          disabled={restart.isPending}
          value={choice.from}
          onChange={(from) => setChoice({ from })}
        />
      )}
      {choice.retry !== undefined && (
        <Checkbox
          checked
          label={t('Try “{title}” again in the runs that gave up on it', {
            title: choices.get(choice.retry) ?? choice.retry,
          })}
          disabled={restart.isPending}
          onChange={() => setChoice({ from: choice.from })}
        />
      )}
      <Loaded query={found}>
        {() => (
          <Loaded query={preview}>
            {({ steps, skipped }) => (
              <>
                <Notice tone={count > 0 ? 'accent' : 'neutral'}>
                  {count > 0
                    ? t.count(count, '{count} run will be restarted.', '{count} runs will be restarted.')
                    : t('No run can be restarted.')}{' '}
                  {skipped.length > 0 &&
                    t.count(skipped.length, '{count} is skipped.', '{count} are skipped.')}{' '}
                  {hasMore &&
                    t('More runs match, and these are the newest {count}.', { count: maxRestarted })}
                </Notice>
                <Skipped skipped={skipped} />
                {count > 0 && (
                  <Plan
                    steps={steps}
                    onRetry={({ name }) => restart.isPending || setChoice({ ...choice, retry: name })}
                  />
                )}
              </>
            )}
          </Loaded>
        )}
      </Loaded>
      {count > 0 && request.fields}
      {!restart.isIdle && count > runsPerRequest && (
        <Muted role="status">
          {t('{done} of {count} are done. No run is ever restarted twice.', { done: handled, count })}
        </Muted>
      )}
    </FormDialog>
  );
}

function usePreview(id: string, runIds: string[] | undefined, choice: Choice): UseQueryResult<Totals> {
  const { runs } = useSession().client;
  return useQuery({
    queryKey: ['restart', id, 'preview', choice],
    queryFn: ({ signal }) =>
      inParts(runIds ?? [], (runIds) => {
        signal.throwIfAborted();
        return runs.previewRestartAll({ runIds }, choice);
      }),
    enabled: !!runIds,
    ...readOnce,
  });
}

/** Sends one request after another, and adds up their answers. */
async function inParts(
  runIds: string[],
  send: (runIds: string[], done: number) => Promise<Totals>,
): Promise<Totals> {
  const totals: Totals = { restarted: [], skipped: [], steps: [] };
  const steps = new Map<string, Totals['steps'][number]>();
  for (let done = 0; done < runIds.length; done += runsPerRequest) {
    const page = await send(runIds.slice(done, done + runsPerRequest), done);
    totals.restarted.push(...page.restarted);
    totals.skipped.push(...page.skipped);
    for (const step of page.steps) {
      const key = JSON.stringify([
        step.kind,
        step.name,
        step.plan,
        step.cause,
        step.doubles,
        step.failsAgain,
      ]);
      const earlier = steps.get(key);
      // A task's title is often that of its one request.
      const title = !earlier || earlier.title === step.title ? step.title : null;
      steps.set(key, { ...step, title, count: step.count + (earlier?.count ?? 0) });
    }
  }
  return { ...totals, steps: [...steps.values()] };
}

function Skipped({ skipped }: Pick<Totals, 'skipped'>): ReactNode {
  const { t } = useI18n();
  if (skipped.length === 0) return null;
  const kinds = [...new Set(skipped.map(({ kind }) => kind))];
  return (
    <Listed title={t('Skipped')}>
      <ul className={classes.waits}>
        {kinds.map((kind) => (
          <li key={kind} data-tone="neutral">
            <CircleSlash size={16} />
            <div>
              <strong>
                {t.count(skipped.filter((each) => each.kind === kind).length, '{count} run', '{count} runs')}
              </strong>
              <p>{refusalTexts(t)[kind]}</p>
            </div>
          </li>
        ))}
      </ul>
    </Listed>
  );
}
