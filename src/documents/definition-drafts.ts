import { randomInt } from 'node:crypto';
import { z } from 'zod';
import { BatonflowError } from '../core/errors.ts';
import type { Caller } from '../core/identity.ts';
import { limits } from '../core/limits.ts';
import { revisionSchema } from '../core/revision.ts';
import { check, idSchema } from '../core/validation.ts';
import type { Database } from '../database/database.ts';
import { type Queryable, type Sql, sql } from '../database/sql.ts';
import { checkWrite, type WriteOptions, writeFields } from '../database/write-options.ts';

export const definitionKinds = ['workflow', 'form', 'policy'] as const;
export type DefinitionKind = (typeof definitionKinds)[number];

/** The version that was in use when a draft was begun. */
export interface DraftBase {
  name: string;
  scope: 'system' | 'tenant';
  version: number;
  /** What `publish` takes as its `revision`. */
  revision: string | null;
}

export interface DefinitionDraftSummary {
  kind: DefinitionKind;
  /** The name of the definition that it changes, or for a new definition any name that tells it from other drafts. */
  name: string;
  title: string | null;
  /** Null for a new definition. */
  basedOn: DraftBase | null;
  /** Rises with each save, from a number that is chosen anew for each draft. */
  revision: number;
  savedAt: Date;
}

export interface DefinitionDraft extends DefinitionDraftSummary {
  text: string;
}

export interface DefinitionDraftChange {
  /** Any text, valid or not. */
  text: string;
  title?: string | null;
  basedOn?: DraftBase | null;
  /** The one that was last read or saved, or 0 if there must be no draft yet. A mismatch is `version_conflict`. */
  revision?: number;
}

/** A person's unpublished texts of workflows, forms and policies. No one else can read them. */
export interface DefinitionDrafts {
  /** The last saved first. */
  list(): Promise<DefinitionDraftSummary[]>;
  get(kind: DefinitionKind, name: string): Promise<DefinitionDraft | null>;
  save(
    kind: DefinitionKind,
    name: string,
    draft: DefinitionDraftChange,
    options?: WriteOptions,
  ): Promise<DefinitionDraftSummary>;
  /** With a `revision`, a draft that has been saved since is kept, and `version_conflict` is thrown. */
  discard(kind: DefinitionKind, name: string, options?: WriteOptions & { revision?: number }): Promise<void>;
}

const maxDrafts = 50;
/** A draft begins at a random revision, so that a window which still has an earlier draft does not match it. */
const maxFirstRevision = 2 ** 30;

export const draftRevisionSchema = z.int32().min(0).optional();
export const draftChangeSchema = z.strictObject({
  text: z.string(),
  title: z.string().max(limits.maxIdLength).nullish(),
  basedOn: z
    .strictObject({
      name: idSchema,
      scope: z.enum(['system', 'tenant']),
      version: z.int32().min(1),
      revision: revisionSchema.nullable(),
    })
    .nullish(),
  revision: draftRevisionSchema,
});

const keySchema = z.object({ kind: z.enum(definitionKinds), name: idSchema });
const saveSchema = z.strictObject(writeFields);
const discardSchema = z.strictObject({ ...writeFields, revision: draftRevisionSchema });

type Row = Pick<DefinitionDraftSummary, 'kind' | 'name' | 'revision'> & { summary: string; savedAt: number };

const columns: Sql = sql`d.kind, d.name, d.summary, d.revision, d.saved_at as "savedAt"`;

export function createDefinitionDrafts(database: Database, { tenant, actor }: Caller): DefinitionDrafts {
  const { userId } = actor;

  function isOwn(): Sql {
    if (userId === undefined)
      throw new BatonflowError(
        'forbidden',
        'Only a person can have drafts. Use engine.as() with their identity.',
      );
    return sql`d.tenant = ${tenant} and d.user_id = ${userId}`;
  }

  function matches(kind: DefinitionKind, name: string): Sql {
    check(keySchema, { kind, name }, 'invalid_argument', 'The draft');
    return sql`${isOwn()} and d.kind = ${kind} and d.name = ${name}`;
  }

  function toSummary({ kind, name, summary, revision, savedAt }: Row): DefinitionDraftSummary {
    return {
      kind,
      name,
      ...JSON.parse(database.vault.decrypt(summary)),
      revision,
      savedAt: new Date(savedAt),
    };
  }

  /** Takes the lock on all of the person's drafts, which also keeps their number exact. Returns 0 if there is none. */
  async function lockRevision(tx: Queryable, where: Sql): Promise<number> {
    await tx.query(
      sql`select pg_advisory_xact_lock(hashtextextended(${`batonflow drafts ${tenant} ${userId}`}, 0))`,
    );
    const [row] = await tx.query<{ revision: number }>(
      sql`select d.revision from batonflow.definition_drafts d where ${where}`,
    );
    return row?.revision ?? 0;
  }

  async function requireRoom(tx: Queryable): Promise<void> {
    const [row] = await tx.query<{ count: number }>(
      sql`select count(*)::int as count from batonflow.definition_drafts d where ${isOwn()}`,
    );
    if ((row?.count ?? 0) < maxDrafts) return;
    throw new BatonflowError(
      'invalid_argument',
      `A person can keep ${maxDrafts} drafts. Publish or discard one first.`,
    );
  }

  return {
    async list() {
      const rows = await database.reader().query<Row>(sql`
        select ${columns} from batonflow.definition_drafts d where ${isOwn()} order by d.saved_at desc, d.kind, d.name`);
      return rows.map(toSummary);
    },
    async get(kind, name) {
      const [row] = await database.reader().query<Row & { text: string }>(sql`
        select ${columns}, d.text from batonflow.definition_drafts d where ${matches(kind, name)}`);
      return row ? { ...toSummary(row), text: JSON.parse(database.vault.decrypt(row.text)) } : null;
    },
    async save(kind, name, given, options) {
      const where = matches(kind, name);
      const { tx } = checkWrite(database, 'definitionDrafts.save', saveSchema, options);
      const {
        text,
        title = null,
        basedOn = null,
        revision,
      } = check(draftChangeSchema, given, 'invalid_argument', 'The draft');
      if (Buffer.byteLength(text) > limits.maxPayloadBytes)
        throw new BatonflowError(
          'payload_too_large',
          `The draft is larger than ${limits.maxPayloadBytes} bytes.`,
        );
      // As JSON, a text may hold any character.
      const [stored, summary] = [text, { title, basedOn }].map((each) =>
        database.vault.encrypt(JSON.stringify(each)),
      );
      return database.write(tx, async (db) => {
        const current = await lockRevision(db, where);
        if (revision !== undefined && revision !== current) throw savedElsewhere();
        if (current === 0) await requireRoom(db);
        const [row] = await db.query<Row>(sql`
          insert into batonflow.definition_drafts as d (tenant, user_id, kind, name, text, summary, revision, saved_at)
          values (${tenant}, ${userId}, ${kind}, ${name}, ${stored}, ${summary},
                  ${current === 0 ? randomInt(1, maxFirstRevision) : current + 1}, batonflow.now_v2())
          on conflict (tenant, user_id, kind, name) do update
            set text = excluded.text, summary = excluded.summary, revision = excluded.revision, saved_at = excluded.saved_at
          returning ${columns}`);
        return toSummary(row as Row);
      });
    },
    async discard(kind, name, options) {
      const where = matches(kind, name);
      const { tx, revision } = checkWrite(database, 'definitionDrafts.discard', discardSchema, options);
      await database.write(tx, async (db) => {
        const current = await lockRevision(db, where);
        if (current === 0) return;
        if (revision !== undefined && revision !== current) throw savedElsewhere();
        await db.query(sql`delete from batonflow.definition_drafts d where ${where}`);
      });
    },
  };
}

function savedElsewhere(): BatonflowError {
  return new BatonflowError(
    'version_conflict',
    'The draft has been saved, published or discarded elsewhere since you read it. Read it again, or leave out the revision.',
  );
}
