import { resolve } from 'node:path';
import { Argument, Command, InvalidArgumentError, Option } from 'commander';
import { type SystemName, systemNames } from '../setup.ts';

export interface Arguments {
  workloads: string[];
  systems: SystemName[];
  alone?: boolean;
  scale: number;
  profile?: string;
}

function readSystems(list: string): SystemName[] {
  const names = list.split(',').map((name) => name.trim().toLowerCase()) as SystemName[];
  if (names.every((name) => systemNames.includes(name))) return names;
  throw new InvalidArgumentError(`The systems are ${systemNames.join(', ')}.`);
}

function readScale(text: string): number {
  if (Number(text) > 0 && Number(text) <= 10) return Number(text);
  throw new InvalidArgumentError('It must be above 0, and 10 at most.');
}

export function readArguments(known: string[]): Arguments {
  const command = new Command('npm run bench --')
    .addArgument(new Argument('[workload...]', 'all unless named').choices(known))
    .option('--systems <names>', 'which to run, with commas between', readSystems, systemNames)
    .addOption(
      new Option('--alone', 'only Batonflow, and no workload to compare its rate with').implies({
        systems: ['batonflow'],
      }),
    )
    .option('--scale <factor>', 'multiplies the size of every workload', readScale, 1)
    .option(
      '--profile <directory>',
      "writes Batonflow's CPU profiles, and prints its top statements",
      (path) => resolve(path),
    )
    .parse();
  const workloads = command.args.length > 0 ? [...new Set(command.args)] : known;
  return { ...command.opts<Omit<Arguments, 'workloads'>>(), workloads };
}
