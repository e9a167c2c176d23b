import type { Client } from '../../../client/client.ts';
import type { DraftBase } from '../../../documents/definition-drafts.ts';
import {
  checkDefinition,
  type DefinitionCheck,
  type DefinitionKind,
  dataOf,
  exists,
  ifAny,
  nameIn,
  nextVersion,
  readCurrent,
  readIfAny,
  readVersion,
  titleIn,
  type Version,
  withVersion,
} from './definitions.ts';
import { type Merge, mergeChanges } from './merge.ts';

/** What publishing a text would do just now. */
export interface Review extends DefinitionCheck {
  /** With its version's number. */
  text: string;
  data: unknown;
  name: string | undefined;
  title: string | undefined;
  version: number;
  /** The version that it would replace. */
  current: Version | undefined;
  /** Where the tenant has none, the built-in one of its name. */
  builtIn: Version | undefined;
  /** Set if `current` is not the version that the text was begun from. */
  conflict?: Conflict;
}

export interface Conflict {
  theirs: Version;
  /** Undefined if the text is a new definition, whose name is taken. */
  base: Version | undefined;
  /** Undefined if the two sides' changes cannot be merged. */
  merge: Merge | undefined;
}

const maxNamesTried = 20;

export async function review(
  client: Client,
  kind: DefinitionKind,
  given: string,
  basedOn: DraftBase | null,
): Promise<Review> {
  const data = dataOf(given);
  const name = nameIn(kind, data);
  // The number is read last, so that it is too high for `current` rather than too low.
  const current = name ? await readCurrent(client, kind, name) : undefined;
  const version = name ? await nextVersion(client, kind, name) : 1;
  const text = withVersion(kind, given, version);
  const [checked, builtIn] = await Promise.all([
    checkDefinition(client, kind, text),
    name && !current ? readIfAny(client, kind, name, 'system') : undefined,
  ]);
  const result = { ...checked, text, data, name, title: titleIn(kind, data), version, current, builtIn };
  const begunFrom = basedOn?.name === name ? basedOn : null;
  if (!current || current.revision === begunFrom?.revision) return result;
  const base = begunFrom ? await ifAny(readVersion(client, kind, begunFrom)) : undefined;
  const numbered = (each: Version): string => withVersion(kind, each.text, version);
  // A form's comments change without a new version, and then the text that this one was begun from is gone.
  const isKnown = base && (base.scope !== current.scope || base.version !== current.version);
  const merge = isKnown
    ? mergeChanges({ base: numbered(base), mine: text, theirs: numbered(current) })
    : undefined;
  return { ...result, conflict: { theirs: current, base, merge } };
}

/** The name with the lowest number after it that no definition has. */
export async function freeName(client: Client, kind: DefinitionKind, name: string): Promise<string> {
  const stem = name.replace(/-\d{1,2}$/, '');
  for (let number = 2; number < maxNamesTried; number++) {
    const candidate = `${stem}-${number}`;
    if (!(await exists(client, kind, candidate))) return candidate;
  }
  return `${stem}-${Date.now().toString(36)}`;
}
