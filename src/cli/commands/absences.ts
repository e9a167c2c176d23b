import { type Command, Option } from 'commander';
import type { AbsenceRequest } from '../../people/api.ts';
import { addGroup } from '../define-command.ts';

export function addAbsenceCommands(program: Command): void {
  const add = addGroup(program, 'absences', 'say who is away, and who stands in for them');

  add('list <user>', "list a person's present and future absences", {
    run: ({ people, output }, userId) =>
      output.list(async () => ({ items: await people.listAbsences({ userId }), nextCursor: null }), {
        absence: (absence) => absence.absenceId,
        from: (absence) => absence.from,
        until: (absence) => absence.until,
        substitute: (absence) => absence.substitute,
      }),
  });

  add<AbsenceRequest>('add <user>', 'add an absence', {
    writes: true,
    options: [
      new Option('--substitute <user>', 'who stands in').makeOptionMandatory(),
      new Option('--from <time>', 'a time with its offset, or a duration from now (default: now)'),
      new Option('--until <time>', 'a time with its offset, or a duration from now').makeOptionMandatory(),
    ],
    async run({ people, output, options: { substitute, from, until } }, userId) {
      const saved = await people.addAbsence({ substitute, from, until }, { userId });
      const periodOf = (period: { from: Date; until: Date }): string =>
        `from ${period.from.toISOString()} until ${period.until.toISOString()}`;
      await output.result(
        saved,
        `${saved.substitute} stands in for ${saved.userId} ${periodOf(saved)}. The absence's id is ${saved.absenceId}.`,
        ...(saved.substituteAway ?? []).map(
          (away) => `warning: ${saved.substitute} is away ${periodOf(away)}.`,
        ),
      );
    },
  });

  add('remove <user> <absence>', 'remove an absence, or end it now', {
    writes: true,
    async run({ people, output }, userId, absenceId) {
      await people.removeAbsence(absenceId, { userId });
      await output.result({ userId, absenceId }, `The absence ${absenceId} is removed.`);
    },
  });
}
