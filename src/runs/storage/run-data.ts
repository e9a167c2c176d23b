import { BatonflowError } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';
import { decode, type Encoded, encodeOwn } from '../../database/codec.ts';
import type { Vault } from '../../database/encryption/vault.ts';
import { routeToShard, sameTenant } from '../../database/same-tenant.ts';
import { inRuns, type Queryable, rowsOf, type Sql, sql } from '../../database/sql.ts';
import { type DataFields, fieldsOf } from '../../workflow/execution/run-data.ts';
import { type RunKey, runKeyFields, runKeyRows } from '../run.ts';
import { applyChanges, bytesAdded, Comparison, type DataChange } from './run-data-changes.ts';
import { type RunProgress, readRun } from './runs-table.ts';

// Small data is stored whole, in the run's row. For large data the row holds a base, and each transition adds a patch
// of what it changed. Once the patches outweigh the base, and when the function ends, the data is stored whole again.
// A base ends with the position at which it was written, and only later patches apply to it. So whatever replaces the
// base, as a worker of 0.1.0 does, also voids its patches.

const maxSmallLength = 2048;
/** What a patch costs beside its text. */
const bytesPerPatch = 256;
const baseEnding = /,"position":(\d+)}$/;

// Only a comparison finds a change that was made in place. While a run is busy, each transition compares this many
// values, and may save up for a burst.
const comparedPerTransition = 2000;
const maxComparedAtOnce = 100 * comparedPerTransition;

interface Patch {
  changes: DataChange[];
  /** At most how large the data is with them. */
  bytes: number;
}

/** Large data, as it is stored. */
interface LargeData {
  copy: Record<string, unknown>;
  bytes: number;
  /** How many more bytes of patches its base may get. */
  room: number;
  isPatched: boolean;
}

export interface DataRow {
  input: string;
  data: string | null;
  patches: [position: number, patch: string][] | null;
}

/** The columns of a `DataRow`, from the run `r`. */
export function dataColumns(db: Queryable, tenant: string): Sql {
  return sql`r.input, r.data,
  case when r.data is not null then (
    select json_agg(json_build_array(p.position, p.patch) order by p.position)
      from batonflow.data_patches p where p.tenant = r.tenant and p.run_id = r.run_id ${db.onShard('p', [{ tenant }])}) end as patches`;
}

export function dataOf(vault: Vault, row: DataRow): Record<string, unknown> {
  return patched(vault, row).copy;
}

function patched(vault: Vault, { input, data, patches }: DataRow): LargeData {
  const base = vault.decrypt<Encoded>(data ?? input);
  const stored = unpatched(base);
  const since = positionOf(base) ?? Number.POSITIVE_INFINITY;
  for (const [position, patch] of patches ?? [])
    if (position > since) addPatch(stored, vault.decrypt<Encoded>(patch));
  return stored;
}

function unpatched(base: Encoded): LargeData {
  const bytes = Buffer.byteLength(base);
  return {
    copy: fieldsOf(decode(base)),
    bytes,
    room: positionOf(base) === undefined ? 0 : bytes,
    isPatched: false,
  };
}

function positionOf(base: Encoded): number | undefined {
  const position = baseEnding.exec(base.slice(-32))?.[1];
  return position === undefined ? undefined : Number(position);
}

function addPatch(stored: LargeData, patch: Encoded): void {
  const { changes, bytes } = decode<Patch>(patch);
  applyChanges(stored.copy, changes);
  stored.bytes = bytes;
  stored.room -= patch.length + bytesPerPatch;
  stored.isPatched = true;
}

/** How a transition leaves the function: with calls under way, with nothing but waits, or for good. */
type Pause = 'busy' | 'waiting' | 'ended';

const recorders = new WeakMap<DataFields, DataRecorder>();

/** Adds to `progress` what its transition did to the data. The transition began at `position`. */
export async function recordData(
  db: Queryable,
  data: DataFields,
  position: number,
  progress: RunProgress,
  pause: Pause,
): Promise<void> {
  // Another worker would not notice a change that left the position as it was.
  if (progress.position === position && pause !== 'ended') return;
  const known = recorders.get(data);
  // After a replay, what is stored came from another worker, and perhaps from other code.
  const recorder = known?.position === position ? known : new DataRecorder(data);
  recorders.set(data, recorder);
  recorder.position = progress.position;
  await recorder.record(db, position, progress, pause);
}

/** Knows what is stored of one function's data, as of a position of its history. */
class DataRecorder {
  position = 0;
  readonly #data: DataFields;
  #stored: Encoded | LargeData | undefined;
  #credit = maxComparedAtOnce;
  #nextExposed = 0;

  constructor(data: DataFields) {
    this.#data = data;
  }

  async record(db: Queryable, from: number, progress: RunProgress, pause: Pause): Promise<void> {
    const data = this.#data;
    const setKeys = data.takeSetKeys();
    if (typeof this.#stored === 'object') {
      const changes = this.#changesTo(this.#stored, setKeys, pause);
      if (!this.#patch(this.#stored, changes, progress, pause))
        this.#storeWhole(data.snapshot() as Encoded, progress, pause);
      return;
    }
    const whole = data.snapshot() as Encoded;
    const isSmall = whole.length <= maxSmallLength;
    if (this.#stored === undefined && from > 0 && !isSmall) {
      this.#stored = patched(
        db.vault,
        await readRun<DataRow>(db, progress, dataColumns(db, progress.tenant)),
      );
      const comparison = new Comparison();
      const isAlike = comparison.within(this.#stored.copy, Object.fromEntries(data.fields ?? []));
      if (isAlike && this.#patch(this.#stored, comparison.changes, progress, pause)) return;
    } else if (whole === (this.#stored ?? (from > 0 && data.wasSet ? undefined : data.input))) {
      this.#stored = isSmall ? whole : unpatched(whole);
      return;
    }
    this.#storeWhole(whole, progress, pause);
  }

  #changesTo({ copy }: LargeData, setKeys: ReadonlySet<string>, pause: Pause): DataChange[] {
    const { exposed, fields } = this.#data;
    const comparison = new Comparison();
    for (const key of setKeys) comparison.field(copy, key, fields?.get(key));
    comparison.visited = 0;
    this.#credit = Math.min(this.#credit + comparedPerTransition, maxComparedAtOnce);
    const allowed = pause === 'busy' ? this.#credit : Number.POSITIVE_INFINITY;
    for (let left = exposed.length; left > 0 && comparison.visited < allowed; left--) {
      this.#nextExposed = (this.#nextExposed + 1) % exposed.length;
      const key = exposed[this.#nextExposed] as string;
      if (!setKeys.has(key)) comparison.field(copy, key, fields?.get(key));
    }
    if (pause === 'busy') this.#credit -= comparison.visited;
    return comparison.changes;
  }

  /** False if the data must be stored whole. */
  #patch(stored: LargeData, changes: DataChange[], progress: RunProgress, pause: Pause): boolean {
    if (changes.length === 0) return !(pause === 'ended' && stored.isPatched);
    if (pause === 'ended' || changes.length > stored.room / 64) return false;
    let bytes: number;
    try {
      bytes = stored.bytes + bytesAdded(stored.copy, changes);
    } catch (error) {
      // Encoding the whole reports it.
      if (error instanceof BatonflowError) return false;
      throw error;
    }
    if (bytes > limits.maxPayloadBytes) return false;
    const patch = encodeOwn({ changes, bytes } satisfies Patch);
    if (patch.length + bytesPerPatch > stored.room) return false;
    addPatch(stored, patch);
    progress.dataPatch = patch;
    return true;
  }

  #storeWhole(whole: Encoded, progress: RunProgress, pause: Pause): void {
    progress.dropsDataPatches = typeof this.#stored === 'object' && this.#stored.isPatched;
    const isBase = whole.length > maxSmallLength && pause !== 'ended';
    progress.data = isBase ? (`${whole.slice(0, -1)},"position":${progress.position}}` as Encoded) : whole;
    this.#stored = isBase ? unpatched(progress.data) : whole;
  }
}

/** The statements that store and drop patches, for the runs in the table `runs`. */
export function writeDataPatches(db: Queryable, all: readonly RunProgress[], runs: Sql): (Sql | false)[] {
  const patching = all.filter(({ dataPatch }) => dataPatch);
  const dropping: RunKey[] = all.filter(({ dropsDataPatches }) => dropsDataPatches);
  return [
    patching.length > 0 &&
      sql`
        insert into batonflow.data_patches (tenant, run_id, position, patch)
        select p.* from ${rowsOf('p', patching, {
          ...runKeyFields,
          last_position: ['int', ({ position }) => position],
          patch: ['encrypted', ({ dataPatch }) => db.vault.encryptOptional(dataPatch)],
        })}
         where ${inRuns('p', runs)}`,
    dropping.length > 0 &&
      sql`
        delete from batonflow.data_patches p using ${runKeyRows(dropping)}
         where ${sameTenant('p', 'k')} and p.run_id = k.run_id ${routeToShard(db, 'p', dropping)} and ${inRuns('k', runs)}`,
  ];
}
