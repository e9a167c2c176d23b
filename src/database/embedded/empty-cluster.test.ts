import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { pureTest } from '../../../test/support/app.ts';
import { scratchDirectory } from '../../../test/support/storage.ts';
import { emptyCluster } from './empty-cluster.ts';

pureTest(
  'a damaged copy of the empty cluster is replaced, and the next cluster is loaded from it',
  async () => {
    const file = join(scratchDirectory(), 'copy');
    writeFileSync(file, 'damaged');
    const identifierOfNew = async () => {
      const pglite = await emptyCluster(() => file);
      await pglite.exec('create table only_once ()');
      const { rows } = await pglite.query('select system_identifier::text from pg_control_system()');
      await pglite.close();
      return rows;
    };
    expect(await identifierOfNew()).toEqual(await identifierOfNew());
  },
);
