import { crc32 } from 'node:zlib';
import type { Topic, Wakeups } from './wakeups.ts';

// Hints for the live streams. Each names whom a change may concern, so that nobody else's stream reads anything.
// They decide nothing about access: a stream that is woken reads what its person may see.

/** Names are hashed, since whoever can connect to the database can listen. A collision costs one read. */
const topicFor =
  (kind: string) =>
  (tenant: string, name: string): Topic =>
    `changed-${kind}:${crc32(name)}:${tenant}`;

export const changeTopics = {
  /** For rare changes that may concern anyone. */
  everyone: (tenant: string): Topic => `changed:${tenant}`,
  anyRun: (tenant: string): Topic => `changed-runs:${tenant}`,
  anyTask: (tenant: string): Topic => `changed-tasks:${tenant}`,
  /** A person's tasks or notifications. */
  person: topicFor('person'),
  role: topicFor('role'),
  /** The runs that a person started, or their notifications of those. */
  requester: topicFor('requester'),
};

/** The run has changed. `requester` is whoever started it, if that is a person. */
export function announceRun(wakeups: Wakeups, tenant: string, requester?: string): void {
  wakeups.announce(changeTopics.anyRun(tenant));
  if (requester !== undefined) wakeups.announce(changeTopics.requester(tenant, requester));
}
