import { Option } from 'commander';
import type { Page } from '../../core/paging.ts';
import type { Session } from '../../engine/engine.ts';
import {
  maxRunsPerCall,
  type RestartOptions,
  type RestartPage,
  type RestartSelection,
} from '../../restarts/restart.ts';
import type { RunSummary } from '../../runs/run.ts';
import type { RunConditions } from '../../runs/views/runs.ts';
import { type AddCommand, keywordsOption, reasonOption } from '../define-command.ts';

type Request = Omit<RestartOptions, 'fromStep'>;
type Selection = Pick<RunConditions, 'workflow' | 'version' | 'status' | 'createdFrom'> & {
  from?: string;
  retry?: string;
};
type Step = Omit<RestartPage['steps'][number], 'count'>;

function fromStepOption(): Option {
  return new Option(
    '--from-step <number>',
    'take this step and the later ones again (default: go on where it stopped)',
  ).argParser(Number);
}

function requestOptions(): Option[] {
  return [
    reasonOption().makeOptionMandatory(),
    new Option(
      '--if-changed <what>',
      'keep or repeat a finished step whose payload has changed (default: stall)',
    ),
    new Option('--idempotency-key <key>', 'a run that was made under this key is not restarted again'),
  ];
}

function selectionOptions(): Option[] {
  return [
    new Option('--workflow <id>', 'of this workflow').makeOptionMandatory(),
    new Option('--workflow-version <number>', 'of this version').argParser(Number),
    keywordsOption('--status <statuses>', 'failed, canceled, terminated or completed (default: failed)'),
    new Option('--created-from <instant>', 'that were started from this instant on'),
    new Option('--from <name>', 'take the first step of this name and the later ones again'),
    new Option('--retry <name>', 'take this step again in the runs that gave up on it'),
  ];
}

function filterOf({
  workflow,
  workflowVersion,
  status,
  createdFrom,
}: Selection & { workflowVersion?: number }): RunConditions {
  const given = {
    workflow,
    version: workflowVersion,
    status: status ?? 'failed',
    createdFrom,
    restarted: false,
  };
  return Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined));
}

/** Goes through the runs from the oldest on, so that under a limit they keep their order, and adds up the pages. */
async function whole(
  runs: Pick<Session['runs'], 'list'>,
  selection: Selection,
  read: (part: RestartSelection) => Promise<RestartPage>,
): Promise<Omit<RestartPage, 'nextCursor'>> {
  const runIds: string[] = [];
  let cursor: string | null = null;
  do {
    const page: Page<RunSummary> = await runs.list({ ...filterOf(selection), limit: maxRunsPerCall, cursor });
    runIds.push(...page.items.map(({ runId }) => runId));
    cursor = page.nextCursor;
  } while (cursor);
  runIds.reverse();
  const pages: RestartPage[] = [];
  for (let done = 0; done < runIds.length; done += maxRunsPerCall)
    pages.push(await read({ runIds: runIds.slice(done, done + maxRunsPerCall) }));
  const steps = new Map<string, RestartPage['steps'][number]>();
  for (const step of pages.flatMap((page) => page.steps)) {
    const id = JSON.stringify([step.kind, step.name, step.cause, step.doubles, step.failsAgain]);
    steps.set(id, { ...step, count: step.count + (steps.get(id)?.count ?? 0) });
  }
  return {
    restarted: pages.flatMap((page) => page.restarted),
    skipped: pages.flatMap((page) => page.skipped),
    steps: [...steps.values()],
  };
}

function describe({ plan, kind, name, cause, doubles }: Step): string {
  // A task with no type, or an approval with no policy, is named after its kind.
  const what = name === kind || name === '' ? kind : `${kind} ${name}`;
  return `${plan} ${what} (${cause}${doubles ? ', and its effect doubles' : ''})`;
}

/** `option` would have the step taken again. */
function warningOf({ name, failsAgain }: Step, who: string, option: string): string[] {
  if (!failsAgain) return [];
  return [
    `${who} would fail again at ${name}, whose failure was followed by: ${failsAgain.dispatches.join(', ')}. ` +
      `If none of that replaced it, take it again with ${option}.`,
  ];
}

function linesOf({ restarted, skipped, steps }: Omit<RestartPage, 'nextCursor'>, verb: string): string[] {
  return [
    `${verb}: ${restarted.length}. Skipped: ${skipped.length}.`,
    ...steps.map((step) => `${step.count} x ${describe(step)}`),
    ...steps.flatMap((step) => warningOf(step, `${step.count} of them`, `--retry ${step.name}`)),
    ...skipped.map(({ message }) => message),
  ];
}

export function addRestartCommands(add: AddCommand): void {
  add<{ fromStep?: number }>('preview-restart <run>', 'list the steps that a restart would keep and repeat', {
    options: [fromStepOption()],
    async run({ runs, output, options: { fromStep } }, runId) {
      const preview = await runs.previewRestart(runId, { fromStep });
      for (let cursor = preview.nextCursor; cursor; ) {
        const page = await runs.previewRestart(runId, { fromStep, cursor });
        preview.steps.push(...page.steps);
        cursor = page.nextCursor;
      }
      const lines = [
        ...preview.steps.map((step) => `${step.step}  ${describe(step)}`),
        ...preview.steps.flatMap((step) => warningOf(step, 'It', `--from-step ${step.step}`)),
      ];
      const verdict = preview.refusal?.message ?? `The new run would use version ${preview.version}.`;
      await output.result({ ...preview, nextCursor: null }, ...lines, verdict);
    },
  });

  add<RestartOptions>(
    'restart <run>',
    "start a new run that keeps an ended one's results, and print its id",
    {
      options: [fromStepOption(), ...requestOptions()],
      writes: true,
      async run({ runs, output, options: { fromStep, reason, ifChanged, idempotencyKey } }, runId) {
        const restarted = await runs.restart(runId, { fromStep, reason, ifChanged, idempotencyKey });
        if (restarted.duplicate) output.note('This run was restarted before.');
        await output.result(restarted, restarted.runId);
      },
    },
  );

  add<Selection>(
    'preview-restart-all',
    "count what restarting a workflow's failed runs would keep and repeat",
    {
      options: selectionOptions(),
      async run({ runs, output, options }) {
        const { from, retry } = options;
        const all = await whole(runs, options, (part) => runs.previewRestartAll(part, { from, retry }));
        await output.result(all, ...linesOf(all, 'To be restarted'));
      },
    },
  );

  add<Selection & Request>('restart-all', "restart a workflow's failed runs", {
    options: [...selectionOptions(), ...requestOptions()],
    writes: true,
    async run({ runs, output, options }) {
      const { from, retry, reason, ifChanged, idempotencyKey } = options;
      const all = await whole(runs, options, (part) =>
        runs.restartAll(part, { from, retry, reason, ifChanged, idempotencyKey }),
      );
      await output.result(all, ...linesOf(all, 'Restarted'));
    },
  });
}
