import { type Command, Option } from 'commander';
import type { DeadLetterConditions } from '../../runs/views/dead-letters.ts';
import type { LetterRepairPage, LetterResult } from '../../services/letter-repairs.ts';
import { addGroup, nameOfActor, pageOptions } from '../define-command.ts';
import { type ExitCode, exitCodes, usageError } from '../exit.ts';
import type { Output } from '../output.ts';

const repairs = [
  ['retry', 'retry dead letters, each with all of its attempts', 'will be tried again'],
  ['discard', 'drop dead letters, and release the dispatches behind them', 'is discarded'],
] as const;

type FilterOptions = Omit<DeadLetterConditions, 'runId'> & { run?: string };

function filterOptions(): Option[] {
  return [
    new Option('--run <run>', 'of this run'),
    new Option('--target <target>', 'to this target'),
    new Option('--workflow <id>', "of this workflow's runs"),
    new Option('--error <words>', 'with these words in the error'),
    new Option(
      '--search <words>',
      "with these words in the target, the error, or the request's title, key or requester",
    ),
    new Option('--dead-from <instant>', 'that failed then or later, such as 2030-01-07T09:00:00Z'),
    new Option('--dead-before <instant>', 'that failed before then'),
  ];
}

function toConditions(options: FilterOptions): DeadLetterConditions {
  const { run: runId, target, workflow, error, search, deadFrom, deadBefore } = options;
  const given = Object.entries({ runId, target, workflow, error, search, deadFrom, deadBefore });
  return Object.fromEntries(given.filter(([, value]) => value !== undefined));
}

async function report(output: Output, results: LetterResult[], outcome: string): Promise<ExitCode> {
  const lines = results.map(
    (each) => `Entry ${each.entryId}${each.ok ? ` ${outcome}.` : `: ${each.error.message}`}`,
  );
  await output.result({ results }, ...lines);
  if (results.length === 0) output.note('There are none.');
  return results.every(({ ok }) => ok) ? exitCodes.done : exitCodes.failed;
}

export function addOutboxCommands(program: Command): void {
  const add = addGroup(program, 'outbox', 'list, retry and discard dead letters');

  add<FilterOptions>('list', 'list the dead letters', {
    options: [...filterOptions(), ...pageOptions()],
    run: ({ outbox, output, options }) =>
      output.list((page) => outbox.deadLetters({ ...toConditions(options), ...page }), {
        entry: (entry) => entry.entryId,
        target: (entry) => entry.target,
        attempts: (entry) => entry.attempts,
        since: (entry) => entry.deadAt,
        requester: ({ request }) => nameOfActor(request?.startedBy),
        request: ({ request }) => request?.title ?? request?.workflowTitle ?? request?.workflow,
        error: (entry) => entry.error.message,
      }),
  });

  add<{ run?: string }>('discarded', 'list who discarded which dead letter', {
    options: [new Option('--run <run>', 'of this run'), ...pageOptions()],
    run: ({ outbox, output, options: { run } }) =>
      output.list((page) => outbox.discarded({ runId: run, ...page }), {
        entry: (entry) => entry.entryId,
        target: (entry) => entry.target,
        at: (entry) => entry.discardedAt,
        by: (entry) => nameOfActor(entry.discardedBy),
      }),
  });

  for (const [repair, description, outcome] of repairs) {
    add(`${repair} <entry...>`, description, {
      writes: true,
      async run({ outbox, output }, entryId, ...more) {
        if (more.length > 0)
          return report(output, await outbox[`${repair}Many`]([entryId, ...more]), outcome);
        await outbox[repair](entryId);
        await output.result({ entryId }, `Entry ${entryId} ${outcome}.`);
        return exitCodes.done;
      },
    });

    const mustConfirm = repair === 'discard';
    add<FilterOptions & { yes?: boolean }>(`${repair}-all`, `${repair} every dead letter that matches`, {
      options: [
        ...filterOptions(),
        ...(mustConfirm ? [new Option('--yes', 'do it; without this they are only counted')] : []),
      ],
      writes: true,
      async run({ outbox, output, options }) {
        const conditions = toConditions(options);
        const { total, capped, runs, deadBefore } = await outbox.countDeadLetters(conditions);
        if (mustConfirm && !options.yes && (total > 0 || capped))
          throw usageError(
            `Dead letters that match: ${capped ? 'at least ' : ''}${total}. Runs that they belong to: ${runs}. ` +
              'They would never be delivered. Their runs would not be canceled or undone, and their later messages would go out. ' +
              `To discard them, add --yes --dead-before ${deadBefore.toISOString()}`,
          );
        const results: LetterResult[] = [];
        let cursor: string | null = null;
        do {
          const page: LetterRepairPage = await outbox.repair(
            repair,
            { ...conditions, deadBefore },
            { cursor },
          );
          results.push(...page.results);
          cursor = page.nextCursor;
          output.progress.show(`Done ${results.length}`);
        } while (cursor);
        return report(output, results, outcome);
      },
    });
  }
}
