// Gives a new embedded database three weeks of made-up work. It leaves any other database alone.
import { existsSync, renameSync, rmSync } from 'node:fs';
import { createEngine, directoryOf, type Engine } from 'batonflow';
import { supplierDelay } from '../../purchase-approval/purchasing.ts';
import config from '../batonflow.config.ts';
import { people } from '../people.ts';
import { storiesOf } from './stories.ts';
import { play } from './timeline.ts';

const dataDir = config.dataDir as string;

if (!process.env.DATABASE_URL && !existsSync(dataDir)) {
  console.log('Making up three weeks of work for the demo…');
  // Built under another name, so that an interruption leaves no database with its clock in the past.
  const draft = `${dataDir}.new`;
  rmSync(draft, { recursive: true, force: true });
  supplierDelay.ms = 0;
  const logger = { debug() {}, info() {}, warn() {}, error() {} };
  const directory = directoryOf(people);
  const engine: Engine = await createEngine({
    ...config,
    directory,
    dataDir: draft,
    pollInterval: 100,
    logger,
  });
  await play(engine, storiesOf(engine));
  await engine.close();
  renameSync(draft, dataDir);
}
