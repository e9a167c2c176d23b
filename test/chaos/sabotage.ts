import { randomUUID } from 'node:crypto';
import pg from 'pg';
import { rules } from './check.ts';

/**
 * Guarantees to break in the workers, each with the rule that the checker must then find broken. A sabotage turns off
 * a `safeguard` in the engine, or stands between the engine and a caller's `signal` or other `calls`, a handler's
 * `delivery`, the directory's `person` or a hook's write.
 */
export const sabotages = {
  'deliveries wait for their commit': { breaks: rules.committed, safeguard: 'deliverOnlyAfterCommit' },
  'a repeated signal is recognised': {
    breaks: rules.signalOnce,
    signal: (send, options) => send({ ...options, dedupKey: undefined }),
  },
  'every attempt has the same key': {
    breaks: rules.sameKey,
    delivery: (delivery) => ({ ...delivery, key: `${delivery.key}.${randomUUID()}` }),
  },
  'a closed task takes no answer': { breaks: rules.oneEnd, safeguard: 'refuseClosedTask' },
  'a signal is stored before its reply': {
    breaks: rules.kept,
    signal(send, options) {
      setTimeout(() => send(options).catch(() => {}), 1500);
      return { duplicate: false };
    },
    faults: ['SIGKILL'],
  },
  "a person's limit is checked": {
    breaks: rules.approved,
    person: (person) => ({ ...person, attributes: { limit: 1e9 } }),
  },
  'a withdrawal closes the tasks before its reply': {
    breaks: rules.oneWinner,
    calls: { withdraw: (send, runId) => void setTimeout(() => send(runId).catch(() => {}), 1500) },
  },
  "a hook writes in its answer's transaction": {
    breaks: rules.hookWrite,
    async hookWrite(url, statement) {
      const client = new pg.Client(url);
      await client.connect();
      await client.query(...statement).finally(() => client.end());
    },
  },
};
