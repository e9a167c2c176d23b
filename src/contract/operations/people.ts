import { z } from 'zod';
import { rights } from '../../core/identity.ts';
import { idSchema } from '../../core/validation.ts';
import { rightsFor } from '../../tasks/rules/access.ts';
import { deadline } from '../inputs.ts';
import { engineInput, operation } from '../operation.ts';
import { actor, instant, namedObject, text, texts } from '../schemas.ts';

const colleague = namedObject('Colleague', { userId: text, name: text.optional(), title: text.optional() });
const period = z.object({ from: instant, until: instant });
export const candidate = namedObject('Candidate', {
  ...colleague.shape,
  away: period.extend({ substitute: text }).optional(),
});
const absence = namedObject('Absence', {
  absenceId: z.guid(),
  userId: text,
  substitute: text,
  from: instant,
  until: instant,
  setBy: actor,
});

const savedAbsence = namedObject('SavedAbsence', {
  ...absence.shape,
  substituteAway: z.array(period).optional().describe('When the substitute is away too.'),
});
const absenceRequest = z.strictObject({ substitute: idSchema, from: deadline.optional(), until: deadline });
const adminNote = "Another person's absence needs `tasks:admin`.";

const lookup = z
  .strictObject({ userId: z.union([texts, text]), role: text, search: text })
  .partial()
  .refine((query) => Object.keys(query).length === 1, 'must have one of userId, role and search');

export const peopleOperations = {
  findPeople: operation('GET /people', 'Look people up', {
    description:
      'Give one of the parameters. `role` and `search` need a right to tasks, `documents:publish` or `runs:operate`.',
    rights,
    query: lookup,
    queryBeforeRights: true,
    output: z.object({ items: z.array(colleague) }),
  }),
  getAbsence: operation('GET /people/{userId}/absence', 'Read the current or next absence', {
    rights: rightsFor('view'),
    output: absence.nullable(),
  }),
  setAbsence: operation('POST /people/{userId}/absence', 'Replace all absences with one', {
    description: adminNote,
    rights: rightsFor('view'),
    body: engineInput(absenceRequest),
    output: savedAbsence,
  }),
  clearAbsence: operation('DELETE /people/{userId}/absence', 'Remove all absences', {
    rights: rightsFor('view'),
  }),
  listAbsences: operation('GET /people/{userId}/absences', 'List absences', {
    rights: rightsFor('view'),
    output: z.object({ items: z.array(absence) }),
  }),
  addAbsence: operation('POST /people/{userId}/absences', 'Name a substitute for a period', {
    description: adminNote,
    rights: rightsFor('view'),
    body: engineInput(absenceRequest),
    output: savedAbsence,
  }),
  removeAbsence: operation('DELETE /people/{userId}/absences/{absenceId}', 'Remove an absence', {
    rights: rightsFor('view'),
  }),
  listSubstitutes: operation('GET /people/{userId}/substitutes', 'Find who could stand in for a person', {
    rights: rightsFor('view'),
    query: engineInput(z.strictObject({ search: text, from: deadline, until: deadline }).partial()),
    output: z.object({ items: z.array(candidate) }),
  }),
};
