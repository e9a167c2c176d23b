import { type Command, Option } from 'commander';
import { stringify } from '../../database/codec.ts';
import { parseAttributes } from '../../runs/storage/run-attributes.ts';
import type { RunFilter } from '../../runs/views/runs.ts';
import {
  addGroup,
  idsOption,
  keywordsOption,
  nameOfActor,
  pageOptions,
  reasonOption,
} from '../define-command.ts';
import { addRestartCommands } from './restarts.ts';

type ListOptions = Pick<RunFilter, 'workflow' | 'status' | 'outcome' | 'key' | 'search'> & {
  attribute?: string[];
  unserved?: boolean;
  queued?: boolean;
};
type StartOptions = { key?: string; idempotencyKey?: string };
type AmendOptions = { reason?: string; idempotencyKey?: string };
type SignalOptions = { dedupKey?: string; branch?: string };

const repairs = [
  ['cancel', 'end a run, undoing the steps that have a compensation', 'is being canceled'],
  ['terminate', 'end a run now, undoing nothing', 'is terminated'],
  ['retry', 'retry a stalled run', 'will be tried again'],
] as const;

function requesterOption(): Option {
  return new Option('--as <user>', 'the person who started it').makeOptionMandatory();
}

export function addRunCommands(program: Command): void {
  const add = addGroup(program, 'runs', 'find, start, signal and repair runs');

  add<ListOptions>('list', 'list runs, the newest first', {
    options: [
      new Option('--workflow <id>', 'of this workflow'),
      keywordsOption(
        '--status <statuses>',
        'running, stalled, compensating, completed, failed, canceled or terminated',
      ),
      new Option('--outcome <outcome>', 'approved, rejected, completed, expired, canceled or withdrawn'),
      new Option('--key <key>', 'with this business key'),
      idsOption('--attribute <name=value>', 'with this attribute'),
      new Option(
        '--search <words>',
        "with these words in the title, the key, an attribute, an id, the workflow's title or the requester's name",
      ),
      new Option('--queued', "that wait for a place under their workflow's concurrency"),
      new Option('--unserved', 'that no live worker can execute'),
      ...pageOptions(),
    ],
    run({ runs, output, options: { workflow, status, outcome, key, search, attribute, unserved, queued } }) {
      const filter = {
        workflow,
        status,
        outcome,
        key,
        search,
        attributes: parseAttributes(attribute),
        served: unserved ? false : undefined,
        queued,
      };
      return output.list((page) => runs.list({ ...filter, ...page }), {
        run: (run) => run.runId,
        workflow: (run) => `${run.workflow} v${run.version}`,
        status: (run) => `${run.status}${run.queued ? ', queued' : ''}${run.served ? '' : ', unserved'}`,
        outcome: (run) => run.outcome,
        started: (run) => run.createdAt,
        state: (run) => run.state,
        title: (run) => run.title ?? run.key,
      });
    },
  });

  add('get <run>', 'show a run, with what it waits for and its result or error', {
    run: async ({ runs, output }, runId) => output.fields(await runs.get(runId)),
  });

  add('pending <run>', "list a run's open tasks, with their approvals so far and who is left", {
    run: ({ runs, output }, runId) =>
      output.list(async () => ({ items: (await runs.pending(runId)).tasks, nextCursor: null }), {
        task: (task) => task.taskId,
        type: (task) => task.taskType,
        approvals: ({ approvals, quorum }) => (quorum > 1 ? `${approvals} of ${quorum}` : undefined),
        since: (task) => task.since,
        left: (task) => [...task.remainingUsers, ...task.roles.map((role) => `role ${role}`)].join(', '),
      }),
  });

  add('declared-signals <run>', 'list the signals that a run takes, with their schemas', {
    run: ({ runs, output }, runId) =>
      output.list(async () => ({ items: await runs.declaredSignals(runId), nextCursor: null }), {
        signal: ({ name }) => name,
        schema: ({ schema }) => schema,
      }),
  });

  add('history <run>', "list a run's events, the oldest first", {
    options: pageOptions(200),
    run: ({ runs, output }, runId) =>
      output.list((page) => runs.history(runId, page), {
        position: (event) => event.position,
        at: (event) => event.at,
        type: (event) => event.type,
        name: (event) => event.action ?? event.name ?? event.names?.join(', ') ?? event.state,
        by: (event) => nameOfActor(event.actor),
        details: (event) =>
          event.error?.message ?? event.reason ?? event.result ?? event.payload ?? event.input,
      }),
  });

  add('rounds <run>', "list an amended request's rounds, with what each changed", {
    run: ({ runs, output }, runId) =>
      output.list(async () => ({ items: await runs.rounds(runId), nextCursor: null }), {
        round: ({ round }) => round,
        at: ({ at }) => at,
        by: ({ actor }) => nameOfActor(actor),
        reason: ({ reason }) => reason,
        changes: ({ changes }) => (changes.length > 0 ? changes : undefined),
      }),
  });

  add<StartOptions>('start <workflow>', 'start a run with the given input, and print its id', {
    options: [
      new Option('--as <user>', 'the person who requests it (default: the system)'),
      idsOption('--role <role>', 'a role that they hold'),
      new Option('--key <key>', 'its business key'),
      new Option('--idempotency-key <key>', 'a repeat with this key returns the first run'),
    ],
    writes: true,
    reads: 'data',
    async run({ runs, output, input, options: { key, idempotencyKey } }, workflow) {
      const started = await runs.start(workflow, input, { key, idempotencyKey });
      if (started.duplicate) output.note('This run was started before.');
      await output.result(started, started.runId);
    },
  });

  add<SignalOptions>('signal <run> <signal>', 'send a run a signal with the given payload', {
    options: [
      new Option('--dedup-key <key>', 'a repeat with this key is dropped'),
      new Option('--branch <branch>', 'for this branch alone'),
    ],
    writes: true,
    reads: 'data',
    async run({ runs, output, input, options: { dedupKey, branch } }, runId, name) {
      const sent = await runs.signal(runId, name, input, { dedupKey, branch });
      await output.result(sent, `The signal ${sent.duplicate ? 'was recorded before' : 'is recorded'}.`);
    },
  });

  add<SignalOptions & { timeout: string }>('ask <run> <signal>', 'send a run a signal, and print its reply', {
    options: [
      new Option('--dedup-key <key>', 'a repeat with this key gets the same reply'),
      new Option('--branch <branch>', 'for this branch alone'),
      new Option('--timeout <duration>', 'how long to wait').default('30s'),
    ],
    writes: true,
    reads: 'data',
    async run({ runs, output, input, options: { dedupKey, branch, timeout } }, runId, name) {
      const reply = await runs.ask(runId, name, input, { dedupKey, branch, timeout });
      await output.result({ reply }, reply === undefined ? 'The run has replied.' : stringify(reply));
    },
  });

  add<{ reason?: string }>('withdraw <run>', 'withdraw an undecided request as its requester', {
    options: [requesterOption(), reasonOption()],
    writes: true,
    async run({ runs, output, options: { reason } }, runId) {
      await runs.withdraw(runId, { reason });
      await output.result({ runId }, `Run ${runId} is withdrawn.`);
    },
  });

  add<AmendOptions>(
    'amend <run>',
    'begin an undecided request again with the given input, as its requester',
    {
      options: [
        requesterOption(),
        idsOption('--role <role>', 'a role that they hold'),
        reasonOption(),
        new Option('--idempotency-key <key>', 'a repeat with this key makes no further round'),
      ],
      writes: true,
      reads: 'data',
      async run({ runs, output, input, options: { reason, idempotencyKey } }, runId) {
        const amended = await runs.amend(runId, input, { reason, idempotencyKey });
        if (amended.duplicate) output.note('This amendment was made before.');
        await output.result(amended, `Run ${runId} goes into round ${amended.round}.`);
      },
    },
  );

  addRestartCommands(add);

  for (const [repair, description, outcome] of repairs) {
    add<{ reason?: string }>(`${repair} <run>`, description, {
      options: [reasonOption()],
      writes: true,
      async run({ runs, output, options: { reason } }, runId) {
        await runs[repair](runId, { reason });
        await output.result({ runId }, `Run ${runId} ${outcome}.`);
      },
    });
  }
}
