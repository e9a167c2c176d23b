import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createEngine } from 'batonflow';
import { expect, inject, onTestFinished, test } from 'vitest';
import { openCluster, postgresMajor } from '../src/database/embedded/data-directory.ts';
import { migrationScript } from '../src/database/migrate.ts';
import { factsMark, fixtures, harness, releases, variants } from './stored-data/harness.ts';
import { startMailServer } from './stored-data/mail-server.ts';
import { long } from './support/long.ts';
import { queryOnce } from './support/query.ts';
import { emptyDatabase, emptyDataDir } from './support/storage.ts';

const read = (release, name) => readFileSync(join(fixtures, release, `${name}.sql`), 'utf8');

const loaders = {
  async PostgreSQL(text) {
    const database = await emptyDatabase();
    await queryOnce(database, text);
    return { database };
  },
  async 'the embedded database'(text) {
    const dataDir = emptyDataDir();
    const cluster = await openCluster(join(dataDir, 'postgres'));
    await cluster.exec(text).finally(() => cluster.close());
    return { dataDir };
  },
};

/** One line for each thing in the schema. */
const catalog = `
  with relations as (select * from pg_class where relnamespace = 'batonflow'::regnamespace)
  select concat_ws(' ', 'relation', relname, relkind, relpersistence, reloptions, pg_get_viewdef(oid)) as line from relations
  union all
  select concat_ws(' ', 'column', relname, rank() over (partition by relname order by attnum), attname,
                   format_type(atttypid, atttypmod), attcollation::regcollation, attnotnull, attstorage, attidentity,
                   attgenerated, pg_get_expr(adbin, adrelid))
    from relations r
    join pg_attribute on attrelid = r.oid and attnum > 0 and not attisdropped and relkind = 'r'
    left join pg_attrdef on (adrelid, adnum) = (attrelid, attnum)
  union all
  select pg_get_indexdef(oid) from relations where relkind = 'i'
  union all
  select concat_ws(' ', 'constraint', conrelid::regclass, conname, pg_get_constraintdef(oid))
    from pg_constraint where connamespace = 'batonflow'::regnamespace
  union all
  select pg_get_triggerdef(oid) from pg_trigger where not tgisinternal
  union all
  select pg_get_functiondef(oid) from pg_proc where pronamespace = 'batonflow'::regnamespace
  order by 1`;

test("neither a release's schema nor the embedded database's format has changed", async () => {
  const cluster = await openCluster(join(emptyDataDir(), 'postgres'));
  onTestFinished(() => cluster.close());
  const one = async (text) => (await cluster.query(text)).rows[0];
  expect(
    await one(`select current_setting('server_version_num')::int / 10000 as major`),
    "This PGlite cannot open users' data directories. See CONTRIBUTING.md",
  ).toEqual({ major: postgresMajor });

  const migratedFrom = async (version) => {
    await cluster.exec(migrationScript(version));
    const { rows } = await cluster.query(catalog);
    await cluster.exec('drop schema batonflow cascade');
    return rows.map(({ line }) => line);
  };
  const fresh = await migratedFrom(0);
  expect(releases).not.toEqual([]);
  for (const release of releases) {
    await cluster.exec(read(release, 'schema'));
    const { version } = await one('select max(version) as version from batonflow.migrations');
    expect(
      await migratedFrom(version),
      `A migration of ${release} was edited. If that is released, add a new one instead; if not, npm run stored-data`,
    ).toEqual(fresh);
  }
});

test('a data directory of another PostgreSQL major is refused in a sentence, and left as it was', async () => {
  const dataDir = emptyDataDir();
  const stamp = join(dataDir, 'postgres/PG_VERSION');
  for (const major of [postgresMajor - 1, postgresMajor + 1]) {
    writeFileSync(stamp, `${major}\n`);
    await expect(createEngine({ dataDir })).rejects.toMatchObject({
      code: 'invalid_configuration',
      message: expect.stringContaining(`PostgreSQL ${major} and this Batonflow embeds ${postgresMajor}`),
    });
    expect(readFileSync(stamp, 'utf8')).toBe(`${major}\n`);
  }
});

test('the newest fixture has rows in every table that holds any at rest', () => {
  const tablesIn = (name, statement) =>
    Array.from(
      read(releases.at(-1), name).matchAll(new RegExp(`${statement} batonflow\\.(\\w+)`, 'g')),
      ([, table]) => table,
    );
  const emptyIn = (variant) => {
    const filled = tablesIn(variant, 'insert into');
    return tablesIn('schema', 'create (?:unlogged )?table(?: if not exists)?')
      .filter((table) => !filled.includes(table))
      .sort();
  };
  const alwaysEmpty = [
    // schema.sql has its rows.
    'migrations',
    // A worker deletes its row as it stops. killed/ has one that could not.
    'workers',
  ];
  const advice = 'Have begin.ts leave a row there, and finish.ts check it. See CONTRIBUTING.md';
  expect(emptyIn('encrypted'), advice).toEqual(alwaysEmpty);
  expect(emptyIn('plain'), advice).toEqual(['encryption_keys', ...alwaysEmpty]);
});

for (const release of releases) {
  for (const [variant, keys] of Object.entries(variants)) {
    for (const [place, load] of Object.entries(loaders)) {
      // The newest needs no migration, so each of its variants is enough in one place.
      if (!long && release === releases.at(-1) && (variant === 'plain') !== (place === 'PostgreSQL'))
        continue;
      test.skipIf(place === 'PostgreSQL' && !inject('serverUrl'))(
        `the ${variant} rows of ${release} open on ${place}, and all their work finishes`,
        async () => {
          const { program } = await import(join(fixtures, release, 'program.ts'));
          const { finish } = await import(join(fixtures, release, 'finish.ts'));
          const rows = read(release, variant);
          const facts = JSON.parse(rows.split('\n')[1].slice(factsMark.length));
          expect(rows.includes('Half done')).toBe(variant === 'plain');

          const { smtp, received: mail, close } = await startMailServer();
          onTestFinished(close);
          const { options, world } = program({ isDown: false, smtp });
          const errors = [];
          const logger = { debug() {}, info() {}, warn() {}, error: (...line) => errors.push(line) };
          const storage = await load(read(release, 'schema') + rows);
          const engine = await createEngine({ ...options, ...keys, ...storage, logger, pollInterval: 20 });
          onTestFinished(() => engine.close({ grace: 0 }));
          const tools = harness(engine);
          for (const runId of [facts.runs.document, facts.runs.systemDocument])
            expect((await engine.asSystem('acme').runs.path(runId)).steps).toMatchObject([
              { id: 'charge', state: 'done' },
              { id: 'delivery', state: 'current' },
            ]);
          await finish(engine, { ...tools, world, mail }, facts);
          await tools.idle();
          expect([await tools.undelivered(), errors]).toEqual([[], []]);
        },
      );
    }
  }
}

test.runIf(inject('serverUrl'))(
  'a completed run of 0.1.0 can be read after its workflow has left the code',
  async () => {
    const rows = read('0.1.0', 'plain');
    const { runs } = JSON.parse(rows.split('\n')[1].slice(factsMark.length));
    const engine = await createEngine(await loaders.PostgreSQL(read('0.1.0', 'schema') + rows));
    onTestFinished(() => engine.close({ grace: 0 }));
    expect(await engine.asSystem('acme').runs.get(runs.ended)).toMatchObject({
      result: 'ended',
      showResult: false,
    });
  },
);
