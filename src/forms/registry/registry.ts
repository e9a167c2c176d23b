import { BatonflowError, type FieldIssue, fieldError } from '../../core/errors.ts';
import { type Actor, systemActor } from '../../core/identity.ts';
import { decode, type Encoded } from '../../database/codec.ts';
import { type Queryable, sql } from '../../database/sql.ts';
import type { Lookups } from '../../lookups/lookups.ts';
import { ScopedStore } from '../../scopes/scoped-store.ts';
import { VersionCache, type VersionKey } from '../../scopes/version-cache.ts';
import type { Form } from '../form.ts';
import { heapBytesOf } from '../json.ts';
import { addVersion, findConfigured, lockOrCreateForm, markActive } from './changes.ts';
import {
  type FormContent,
  type FormVersion,
  formContentOf,
  formIssuesOf,
  formNotFound,
  formVersionsTable,
  warningsOf,
} from './definition.ts';

export const configurationActor: Actor = systemActor('configuration');

type PinnedForm = FormVersion & { tenant: string };
type ConfiguredForm = FormContent & { version: number };

/** Forms by immutable version. A task keeps the version that it was created with, whatever is published later. */
export class FormRegistry {
  readonly canEncrypt: boolean;
  readonly lookups: Lookups;
  /** The forms of this process's configuration, by name. Their versions are known once `store` has run. */
  readonly configured = new Map<string, ConfiguredForm>();
  readonly warnings: (FieldIssue & { form: string })[] = [];
  readonly #cache = new VersionCache({
    table: formVersionsTable,
    nameColumn: sql`form_id`,
    contentColumn: sql`content`,
    maxCached: 2000,
    async parse(content, db) {
      const value = decode<Form>(db.vault.decrypt<Encoded>(content));
      // What is worked out from a form stays with it.
      return { value, bytes: 2 * heapBytesOf(value) };
    },
    notFound: ({ name, version }) => formNotFound(name, version),
  });

  /** Checks the configured forms. It does not touch the database. */
  static async of(
    definitions: readonly (Form & { name: string })[],
    { canEncrypt, lookups }: { canEncrypt: boolean; lookups: Lookups },
  ): Promise<FormRegistry> {
    const registry = new FormRegistry(canEncrypt, lookups);
    for (const { name, ...form } of definitions) {
      if (registry.configured.has(name))
        throw new BatonflowError('invalid_configuration', `The form "${name}" is given twice.`);
      const content = formContentOf(form, `The form "${name}"`);
      const issues = await formIssuesOf(form, canEncrypt, { lookups: lookups.namesFor(false) });
      if (issues.length > 0)
        throw fieldError('invalid_configuration', `The form "${name}" is not valid`, issues);
      registry.configured.set(name, { ...content, version: 0 });
      for (const warning of await warningsOf(form)) registry.warnings.push({ form: name, ...warning });
    }
    return registry;
  }

  private constructor(canEncrypt: boolean, lookups: Lookups) {
    this.lookups = lookups;
    this.canEncrypt = canEncrypt;
  }

  /** Adds a version for each form whose content is new. A version that was activated at run time stays active. */
  async store(tx: Queryable): Promise<void> {
    for (const [name, content] of this.configured) {
      const change = { tx, store: ScopedStore.system, name, actor: configurationActor };
      const stored = tx.sharded ? await findConfigured(change, content) : undefined;
      if (stored) {
        content.version = stored;
        continue;
      }
      const locked = await lockOrCreateForm(change, 'configuration');
      content.version = (await addVersion(locked, content)).version;
      const follows = locked.source === 'configuration' || locked.status === 'draft';
      if (follows && locked.activeVersion !== content.version)
        await markActive(locked, content, 'configuration');
    }
  }

  /** The form of a task. The result is shared and cached, so callers must not change it. */
  load(db: Queryable, pin: PinnedForm): Promise<Form> {
    // A task pins only a version that was committed.
    return this.#cache.load(db, versionKeyOf(pin), { isCommitted: true });
  }

  /** Like `load`, but runs no statement at all when the content is cached. */
  loadByDigest(db: Queryable, pin: PinnedForm, digest: string): Promise<Form> {
    return this.#cache.loadByDigest(db, versionKeyOf(pin), digest);
  }
}

function versionKeyOf({ tenant, formType, formId, formVersion }: PinnedForm): VersionKey {
  const store = new ScopedStore(formType === 'tenant' ? tenant : undefined);
  return { store, name: formId, version: formVersion };
}
