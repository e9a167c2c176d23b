import { type Command, Option } from 'commander';
import type { ScheduleTiming } from '../../schedules/schedule.ts';
import { addGroup, pageOptions } from '../define-command.ts';

type PreviewOptions = { cron?: string; timeZone?: string; every?: string; count?: number };

/** As in "Sun 2030-03-31 03:00:00 GMT+2". */
function inZone(at: Date, zone: string | null): string {
  const timeZone = zone ?? 'UTC';
  const weekday = at.toLocaleDateString('en-US', { timeZone, weekday: 'short' });
  return `${weekday} ${at.toLocaleString('sv-SE', { timeZone, timeZoneName: 'shortOffset' }).replace('−', '-')}`;
}

export function addScheduleCommands(program: Command): void {
  const add = addGroup(program, 'schedules', 'list schedules, and see when they fire');

  add<{ workflow?: string }>('list', 'list the schedules', {
    options: [new Option('--workflow <id>', 'of this workflow'), ...pageOptions()],
    run: ({ schedules, output, options: { workflow } }) =>
      output.list((page) => schedules.list({ workflow, ...page }), {
        schedule: ({ id }) => id,
        workflow: (schedule) => schedule.workflow,
        timing: ({ cron, everyMs }) => cron ?? `every ${Number(everyMs) / 1000} s`,
        zone: ({ timeZone }) => timeZone,
        next: ({ nextAt, timeZone, paused }) =>
          nextAt ? inZone(nextAt, timeZone) : paused ? 'paused' : 'queued',
      }),
  });

  add('get <schedule>', 'show a schedule, with its next times', {
    run: async ({ schedules, output }, id) => output.fields(await schedules.get(id)),
  });

  add<PreviewOptions>('preview', 'list the times at which a new schedule would fire', {
    options: [
      new Option('--cron <pattern>', 'such as "0 9 * * mon-fri"'),
      new Option('--time-zone <zone>', "the pattern's zone (default: UTC)"),
      new Option('--every <duration>', 'an interval, in place of a pattern'),
      new Option('--count <count>', 'how many times, up to 50 (default: 5)').argParser(Number),
    ],
    async run({ schedules, output, options: { cron, timeZone, every, count } }) {
      const preview = await schedules.preview({ cron, timeZone, every } as ScheduleTiming, { count });
      await output.result(preview, ...preview.nextTimes.map((at) => inZone(at, preview.timeZone)));
    },
  });
}
