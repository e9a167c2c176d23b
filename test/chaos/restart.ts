import { checkRestart } from './check-requests.ts';
import { requester } from './company.ts';
import { backoff } from './fleet.ts';
import { request } from './purchase.ts';

/** An attempt that a fault has cut short keeps its run unsettled for a lease or so. */
const maxRefusals = 60;

/** An approved purchase fails, before or after its payment, and an operator restarts it. No one answers after that. */
export const restart = {
  async play(caller, random) {
    const input = await request(caller, random, 'restarted', { paysFirst: random.oneIn(2) });
    const { error } = await caller.as(requester, 'runs', 'result', [caller.runId], ['run_failed']);
    if (!error) return { input, successors: [] };
    caller.mendBank();
    async function send() {
      for (let [refusals, pause] = [0, backoff()]; ; refusals++, await pause()) {
        const allowed = refusals < maxRefusals ? ['run_not_restartable'] : [];
        const { value } = await caller.as(
          'boss',
          'runs',
          'restart',
          [caller.runId, { reason: 'Mended' }],
          allowed,
        );
        if (value) return value.runId;
      }
    }
    const successors = [...new Set(await caller.perhapsTwice(send))];
    const { value: result } = await caller.as(requester, 'runs', 'result', [successors[0]]);
    return { input, successors, result };
  },
  runsOf: ({ successors }) => 1 + successors.length,
  check: checkRestart,
};
