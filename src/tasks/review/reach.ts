import { randomUUID } from 'node:crypto';
import type { Calendars } from '../../calendars/calendars.ts';
import { type Actor, systemActor } from '../../core/identity.ts';
import { readClock } from '../../database/clock.ts';
import { decode, type Encoded } from '../../database/codec.ts';
import type { Database } from '../../database/database.ts';
import type { People } from '../../people/people.ts';
import { Roster } from '../../people/roster.ts';
import type { Intent } from '../../runs/recorder.ts';
import type { TaskDefinitions } from '../definitions/definitions.ts';
import type { TaskChange } from '../rules/change.ts';
import { factsOf } from '../summary.ts';
import type { Assignment, Attention, PassedOver } from '../task.ts';
import { createTask } from '../workflow/create.ts';
import { Deciders } from './deciders.ts';
import { reviewTask } from './review.ts';

/** Whom a task would reach. */
export interface Reach {
  /** With the manager, and whomever an immediate escalation would add. */
  assignment: Assignment;
  /** Up to 25 of those who could answer now. A substitute is here in place of whoever is away. */
  people: string[];
  /** The managers who would be climbed past, and why. */
  passedOver: PassedOver[];
  escalated: boolean;
  attention: Attention | null;
}

export interface ReachDependencies {
  database: Database;
  people: People;
  taskDefinitions: TaskDefinitions;
  calendars: Calendars;
}

interface ReachQuery {
  requester: string | undefined;
  /** What `createHumanTask` would be given. */
  request: object;
  byTenant?: boolean;
}

const maxPeople = 25;

/** Creates and reviews the task in memory, so it agrees with what would happen, and throws what would stall the run. */
export async function previewReach(
  { database, people, taskDefinitions, calendars }: ReachDependencies,
  tenant: string,
  { requester, request, byTenant = false }: ReachQuery,
): Promise<Reach> {
  const db = database.reader();
  const actor: Actor = requester === undefined ? systemActor('preview') : { kind: 'user', userId: requester };
  const intent: Intent = {
    tenant,
    runId: randomUUID(),
    workflow: '',
    round: 1,
    action: 'createHumanTask',
    payload: request,
    byTenant,
    actor,
    startedBy: actor,
    context: {},
    now: await readClock(db),
  };
  const { hasDirectory } = people;
  const created = await createTask(intent, {
    db,
    taskDefinitions,
    calendars,
    hasDirectory,
    changed: new Map(),
  });
  const change = created.change as TaskChange;
  const contextData = decode<Record<string, unknown>>(change.origin?.contextData as Encoded);
  const deciders = new Deciders(new Roster(people, db, tenant), change.task, contextData);
  const { passedOver } = await reviewTask(change, deciders);
  const { able } = await deciders.survey(change.task, maxPeople);
  const { assignment, escalationLevel, attention } = factsOf(change.task);
  return {
    assignment,
    people: able.slice(0, maxPeople),
    passedOver,
    escalated: escalationLevel > 0,
    attention,
  };
}
