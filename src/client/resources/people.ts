import type * as absences from '../../people/absences.ts';
import type * as people from '../../people/api.ts';
import type { AbsenceRequest, Colleague, SubstituteQuery } from '../../people/api.ts';
import { ApiError } from '../api-error.ts';
import { createCall } from '../call.ts';
import type { Transport } from '../transport.ts';
import type { Sent } from '../types.ts';

export type { Colleague };
export type Absence = Sent<absences.Absence>;
export type SavedAbsence = Sent<people.SavedAbsence>;
export type Candidate = Sent<people.Candidate>;

/** The caller unless set. */
type Whose = { userId?: string };

/** As `session.people`. */
export interface PeopleClient {
  find(userIds: readonly string[]): Promise<Colleague[]>;
  search(text: string): Promise<Colleague[]>;
  holdersOf(role: string): Promise<Colleague[]>;
  getAbsence(userId: string): Promise<Absence | null>;
  setAbsence(userId: string, absence: AbsenceRequest): Promise<SavedAbsence>;
  clearAbsence(userId: string): Promise<void>;
  listAbsences(options?: Whose): Promise<Absence[]>;
  addAbsence(absence: AbsenceRequest, options?: Whose): Promise<SavedAbsence>;
  removeAbsence(absenceId: string, options?: Whose): Promise<void>;
  substitutes(query?: SubstituteQuery, options?: Whose): Promise<Candidate[]>;
}

export function peopleClient(transport: Transport): PeopleClient {
  const call = createCall(transport);
  const lookUp = async (query: {
    userId?: readonly string[];
    search?: string;
    role?: string;
  }): Promise<Colleague[]> => (await call('GET /people', query)).items as Colleague[];
  const idOf = async ({ userId }: Whose = {}): Promise<string> => {
    if (userId !== undefined) return userId;
    const me = await call('GET /me');
    if ('userId' in me) return me.userId;
    throw new ApiError('invalid_argument', 'Say whose absence, with userId.', [], 400);
  };
  return {
    find: async (userId) => (userId.length > 0 ? lookUp({ userId }) : []),
    search: (search) => lookUp({ search }),
    holdersOf: (role) => lookUp({ role }),
    getAbsence: (id) => call('GET /people/{userId}/absence', id),
    setAbsence: (id, absence) => call('POST /people/{userId}/absence', id, absence),
    clearAbsence: (id) => call('DELETE /people/{userId}/absence', id),
    listAbsences: async (whose) => (await call('GET /people/{userId}/absences', await idOf(whose))).items,
    addAbsence: async (absence, whose) => call('POST /people/{userId}/absences', await idOf(whose), absence),
    removeAbsence: async (absenceId, whose) =>
      call('DELETE /people/{userId}/absences/{absenceId}', await idOf(whose), absenceId),
    substitutes: async (query, whose) =>
      (await call('GET /people/{userId}/substitutes', await idOf(whose), query)).items as Candidate[],
  };
}
