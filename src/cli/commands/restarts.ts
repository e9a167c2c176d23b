import { Option } from 'commander';
import type { RestartOptions, RestartPage } from '../../restarts/restart.ts';
import type { RunConditions } from '../../runs/views/runs.ts';
import { type AddCommand, keywordsOption, reasonOption } from '../define-command.ts';

type Request = Omit<RestartOptions, 'fromStep'>;
type Selection = Pick<RunConditions, 'workflow' | 'version' | 'status' | 'createdFrom'> & { from?: string };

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
  ];
}

function filterOf({
  workflow,
  workflowVersion,
  status,
  createdFrom,
}: Selection & { workflowVersion?: number }): RunConditions {
  const given = { workflow, version: workflowVersion, status, createdFrom, restarted: false };
  return Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined));
}

/** Goes through every page, and adds them up. */
async function whole(
  read: (cursor?: string) => Promise<RestartPage>,
): Promise<Omit<RestartPage, 'nextCursor'>> {
  const pages = [await read()];
  for (let cursor = pages[0]?.nextCursor; cursor; cursor = pages.at(-1)?.nextCursor)
    pages.push(await read(cursor));
  const steps = new Map<string, RestartPage['steps'][number]>();
  for (const step of pages.flatMap((page) => page.steps)) {
    const id = JSON.stringify([step.kind, step.name, step.cause, step.doubles]);
    steps.set(id, { ...step, count: step.count + (steps.get(id)?.count ?? 0) });
  }
  return {
    restarted: pages.flatMap((page) => page.restarted),
    skipped: pages.flatMap((page) => page.skipped),
    steps: [...steps.values()],
  };
}

function linesOf({ restarted, skipped, steps }: Omit<RestartPage, 'nextCursor'>, verb: string): string[] {
  return [
    `${verb}: ${restarted.length}. Skipped: ${skipped.length}.`,
    ...steps.map(
      ({ count, plan, kind, name, cause, doubles }) =>
        `${count} x ${plan} ${kind} ${name} (${cause}${doubles ? ', and its effect doubles' : ''})`,
    ),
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
      const lines = preview.steps.map(
        ({ step, plan, kind, name, cause, doubles }) =>
          `${step}  ${plan} ${kind} ${name} (${cause}${doubles ? ', and its effect doubles' : ''})`,
      );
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
        const all = await whole((cursor) =>
          runs.previewRestartAll(filterOf(options), { from: options.from, cursor }),
        );
        await output.result(all, ...linesOf(all, 'To be restarted'));
      },
    },
  );

  add<Selection & Request>('restart-all', "restart a workflow's failed runs", {
    options: [...selectionOptions(), ...requestOptions()],
    writes: true,
    async run({ runs, output, options }) {
      const { from, reason, ifChanged, idempotencyKey } = options;
      const all = await whole((cursor) =>
        runs.restartAll(filterOf(options), { from, reason, ifChanged, idempotencyKey, cursor }),
      );
      await output.result(all, ...linesOf(all, 'Restarted'));
    },
  });
}
