import { fieldError } from '../core/errors.ts';
import { FairSemaphore } from '../core/fair-semaphore.ts';
import type { Caller } from '../core/identity.ts';
import { check } from '../core/validation.ts';
import { encode } from '../database/codec.ts';
import { createDocumentsApi } from '../documents/api.ts';
import { type Trial, type TrialOptions, trialOptionsSchema } from './trial.ts';
import type { TrialDependencies } from './world.ts';

export interface TrialsApi {
  /**
   * Plays a document that need not be published, from a request through the given moves, and says where that leads. It
   * reads the directory and the stored definitions. It stores nothing, and runs no handler or hook.
   */
  try(document: string | object, options: TrialOptions): Promise<Trial>;
}

/** A trial holds its document, history and forms in memory, so each tenant has one at a time. */
const trials = new FairSemaphore({ perOwner: 1 });

export function createTrials(
  deps: TrialDependencies & Parameters<typeof createDocumentsApi>[0],
  caller: Caller,
): TrialsApi {
  return {
    async try(document, given) {
      deps.database.refuseReentry('documents.try');
      const options = check(trialOptionsSchema, given, 'invalid_argument', 'The trial');
      // Throws if the input and the moves are too large together.
      encode(options, 'The trial');
      return trials.run(caller.tenant, async () => {
        const { issues } = await createDocumentsApi(deps, caller.tenant, caller.actor).check(document);
        // A version is chosen when it is published.
        const problems = issues.filter(({ path }) => path !== 'version');
        if (problems.length > 0)
          throw fieldError('invalid_document', 'The document cannot be tried', problems);
        // Loaded on first use, as the compiler of documents is.
        const { play } = await import('./play.ts');
        return play(deps, caller, document, options);
      });
    },
  };
}
