import type { Calendars } from '../calendars/calendars.ts';
import { BatonflowError } from '../core/errors.ts';
import type { Caller } from '../core/identity.ts';
import { paced } from '../core/pacer.ts';
import type { Database } from '../database/database.ts';
import type { Queryable } from '../database/sql.ts';
import type { Form } from '../forms/form.ts';
import type { FormRegistry } from '../forms/registry/registry.ts';
import { chosenValuesIn } from '../lookups/fields.ts';
import type { CheckedLookups } from '../lookups/lookups.ts';
import type { People } from '../people/people.ts';
import type { Catalog } from '../runs/catalog.ts';
import type { Recorder } from '../runs/recorder.ts';
import type { Command } from '../runs/storage/commands.ts';
import type { Operations } from '../services/operations.ts';
import type { AttachmentSettings } from '../tasks/attachments/options.ts';
import type { TaskDefinitions } from '../tasks/definitions/definitions.ts';
import type { Workflow } from '../workflow/define-workflow.ts';
import type { Program } from '../workflow/program.ts';
import { type TrialEvent, trialLimits } from './trial.ts';
import { TrialRoster } from './trial-roster.ts';

export interface TrialDependencies {
  database: Database;
  catalog: Catalog;
  toProgram(workflow: Workflow, byTenant: boolean): Program;
  recorders: ReadonlyMap<string, Recorder>;
  operations: Operations;
  forms: FormRegistry;
  taskDefinitions: TaskDefinitions;
  calendars: Calendars;
  people: People;
  attachments: AttachmentSettings;
}

/** No stored run has it, so whatever the engine looks up about the run, it finds nothing. */
export const trialRunId = '00000000-0000-4000-8000-000000000000';

/** What the parts of one trial share, in place of the database's clock, commands and audit. */
export class World {
  readonly deps: TrialDependencies;
  /** Only for reading. */
  readonly db: Queryable;
  readonly tenant: string;
  readonly roster: TrialRoster;
  readonly events: TrialEvent[] = [];
  readonly commands: Command[] = [];
  now: number;
  readonly #designer: Caller;

  constructor(deps: TrialDependencies, designer: Caller, now: number) {
    this.deps = deps;
    this.db = deps.database.reader();
    this.tenant = designer.tenant;
    this.roster = new TrialRoster(deps.people, this.db, this.tenant);
    this.now = now;
    this.#designer = designer;
  }

  note(event: Omit<TrialEvent, 'at'>): void {
    if (this.events.push({ at: new Date(this.now), ...event }) > trialLimits.maxEvents) throw trialTooLong();
  }

  /** Queues a command for the run. */
  send(body: Command['body'], actor: Command['actor']): void {
    const { tenant, now: recordedAt, commands } = this;
    commands.push({
      tenant,
      runId: trialRunId,
      body,
      actor,
      branch: null,
      recordedAt,
      seq: commands.length + 1,
    });
  }

  paced<Result>(compute: () => Result): Promise<Result> {
    return paced(this.db.fallbacks, this.tenant, compute);
  }

  /** The host is asked as the designer, and only what is open to tenants: playing a person opens nothing of theirs. */
  checkLookups(form: Form, data: unknown): Promise<CheckedLookups> {
    const { lookups } = this.deps.forms;
    const open = lookups.namesFor(true);
    const chosen = chosenValuesIn(form, data).filter(({ field }) => open.includes(field.name));
    return lookups.checkValues(this.db, { caller: this.#designer, form, byTenant: true }, chosen);
  }
}

export function trialTooLong(): BatonflowError {
  const { maxEvents, maxHistoryBytes } = trialLimits;
  return new BatonflowError(
    'invalid_argument',
    `A trial holds up to ${maxEvents} events and ${maxHistoryBytes / 1024 / 1024} MB. Move the clock less far, or start again.`,
  );
}
