import type * as trials from '../../trials/trial.ts';
import { createCall } from '../call.ts';
import type { Transport } from '../transport.ts';
import type { Sent } from '../types.ts';

export type { TrialMove, TrialOptions } from '../../trials/trial.ts';

export type Trial = Sent<trials.Trial>;

export interface TrialsClient {
  /** Plays a document's text through the moves so far. It stores nothing, and runs no handler. */
  try(text: string, options: trials.TrialOptions): Promise<Trial>;
}

export function trialsClient(transport: Transport): TrialsClient {
  const call = createCall(transport);
  return { try: (document, options) => call('POST /documents/try', { document, ...options }) };
}
