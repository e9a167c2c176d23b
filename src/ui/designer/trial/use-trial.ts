import { useRef, useState } from 'react';
import type { Client } from '../../../client/client.ts';
import type { Trial, TrialMove, TrialOptions } from '../../../client/resources/trials.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { useSession } from '../../session/session.ts';

interface TrialRequest {
  requester: string;
  input: unknown;
}

/** All that the server needs in order to play the trial again. */
type Script = TrialRequest & Pick<TrialOptions, 'startAt' | 'viewAs'> & { moves: TrialMove[] };

/** Each of its promises rejects with the server's refusal, and the trial then stays as it was. */
export interface Player {
  /** Undefined until the request is sent. */
  trial: Trial | undefined;
  /** The last that was sent for this process, in this trial or an earlier one. */
  request: TrialRequest | undefined;
  moveCount: number;
  /** What happened while the clock moved, if that was the last thing done. */
  meanwhile: Trial['events'] | undefined;
  start(request: TrialRequest): Promise<void>;
  move(move: TrialMove): Promise<void>;
  viewAs(task: number, userId: string): Promise<void>;
  /** Takes back the last move, or else the request. */
  stepBack(): Promise<void>;
  startAgain(): void;
}

/** By the id of the process. They stay in memory, since a request may have sensitive fields. */
const lastRequests = new WeakMap<Client, Map<unknown, TrialRequest>>();

export function useTrial(text: string, processId: unknown): Player {
  const { client } = useSession();
  const { locale, timeZone } = useI18n().format;
  const [played, setPlayed] = useState<{ script: Script; trial: Trial; meanwhile?: Trial['events'] }>();
  // A click that comes before the last has been answered goes on from that answer.
  const latest = useRef(Promise.resolve(played));
  const requests = lastRequests.get(client) ?? new Map<unknown, TrialRequest>();
  lastRequests.set(client, requests);

  function play(change: (before: Script | undefined) => Script | undefined): Promise<void> {
    const previous = latest.current;
    const playing = previous.then(async (before) => {
      const script = change(before?.script);
      const trial = script && (await client.documents.try(text, { ...script, locale, timeZone }));
      const meanwhile =
        before && trial && trial.now > before.trial.now
          ? trial.events.slice(before.trial.events.length)
          : undefined;
      const after = script && trial && { script: { ...script, startAt: trial.startAt }, trial, meanwhile };
      if (script) requests.set(processId, { requester: script.requester, input: script.input });
      setPlayed(after);
      return after;
    });
    latest.current = playing.catch(() => previous);
    return playing.then(() => {});
  }

  return {
    trial: played?.trial,
    request: requests.get(processId),
    moveCount: played?.script.moves.length ?? -1,
    meanwhile: played?.meanwhile,
    start: (request) => play(() => ({ ...request, moves: [] })),
    move: (move) => play((script) => script && { ...script, moves: [...script.moves, move] }),
    viewAs: (task, userId) => play((script) => script && { ...script, viewAs: { task, userId } }),
    stepBack: () =>
      play((script) => (script?.moves.length ? { ...script, moves: script.moves.slice(0, -1) } : undefined)),
    startAgain: () => void play(() => undefined),
  };
}
