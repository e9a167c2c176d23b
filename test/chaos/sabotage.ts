import { randomUUID } from 'node:crypto';
import pg from 'pg';
import { rules } from './check.ts';

/**
 * Guarantees to break in the workers, each with the rule that the checker must then find broken. A sabotage turns off
 * a `safeguard` in the engine, `patches` its modules, changes the `serverSettings`, or stands between the engine and a
 * caller's `signal` or other `calls`, a handler's `delivery`, a limit or a hook's write. Its
 * trial has only its `faults`, and only its `scenarios` if it names any. One that `strands` plays for ever is not waited for long.
 */
export const sabotages = {
  'a lease is fenced': {
    breaks: rules.fenced,
    patches: [
      {
        file: 'outbox/leases.js',
        replacements: [
          [' and o.lease_token = l.lease_token', ''],
          ['o.lease_token as "leaseToken"', 'l.lease_token as "leaseToken"'],
        ],
      },
    ],
    faults: ['pause past the lease'],
    scenarios: ['slow'],
  },
  'a commit is durable': {
    breaks: rules.kept,
    // The engine turns `synchronous_commit` on in its sessions, so it is given another setting to turn on.
    serverSettings: "synchronous_commit = off\nwal_writer_delay = '2s'\nchaos.durable = on\n",
    patches: ['database/server/sessions.js', 'database/caller-transactions.js'].map((file) => ({
      file,
      replacements: [['synchronous_commit', 'chaos.durable']],
    })),
    strands: true,
    faults: ['database crash', 'promotion of the standby'],
    scenarios: ['calls', 'signals', 'timers'],
  },
  'eligibility is checked': {
    breaks: rules.approved,
    patches: [
      { file: 'tasks/review/deciders.js', replacements: [['if (!this.#hasConditions)', 'if (true)']] },
    ],
    scenarios: ['purchase'],
  },
  'a rate limit holds': {
    breaks: rules.rateLimit,
    limited: (given) => ({ ...given, limit: given.limit + 1 }),
    scenarios: ['burst'],
  },
  "a workflow's concurrency holds": {
    breaks: rules.concurrency,
    limited: (given) => ({ ...given, limit: given.limit + 1 }),
    scenarios: ['line'],
  },
  'deliveries wait for their commit': {
    breaks: rules.committed,
    safeguard: 'deliverOnlyAfterCommit',
    strands: true,
    scenarios: ['calls', 'signals', 'branches'],
  },
  'a repeated signal is recognised': {
    breaks: rules.signalOnce,
    scenarios: ['signals'],
    signal: (send, options) => send({ ...options, dedupKey: undefined }),
  },
  'every attempt has the same key': {
    breaks: rules.sameKey,
    delivery: (delivery) => ({ ...delivery, key: `${delivery.key}.${randomUUID()}` }),
  },
  'a closed task takes no answer': {
    breaks: rules.oneEnd,
    safeguard: 'refuseClosedTask',
    scenarios: ['task'],
  },
  'a signal is stored before its reply': {
    breaks: rules.kept,
    signal(send, options) {
      setTimeout(() => send(options).catch(() => {}), 1500);
      return { duplicate: false };
    },
    strands: true,
    faults: ['SIGKILL'],
    scenarios: ['signals'],
  },
  'a withdrawal closes the tasks before its reply': {
    breaks: rules.oneWinner,
    scenarios: ['purchase'],
    calls: { withdraw: (send, runId) => void setTimeout(() => send(runId).catch(() => {}), 1500) },
  },
  "a hook writes in its answer's transaction": {
    breaks: rules.hookWrite,
    scenarios: ['sharedTask'],
    async hookWrite(url, statement) {
      const client = new pg.Client(url);
      await client.connect();
      await client.query(...statement).finally(() => client.end());
    },
  },
};
