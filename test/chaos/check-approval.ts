import { isDeepStrictEqual } from 'node:util';
import { stagesFor } from './company.ts';

const json = JSON.stringify;

/** A write whose earlier try went unanswered may have counted, even if its repeat was refused. */
export const mayCount = ({ refusal, wasRepeated }) => !refusal || wasRepeated;

/**
 * Judges payments by what the people sent and were told, and by the bank's log. It reads nothing that the engine stored.
 * `input` is what the requester began with.
 */
export function checkApprovalAsTold({ input, attempts, payments }, must) {
  const amendments = attempts.filter((each) => each.method === 'amend' && mayCount(each));
  const known = new Map([
    [1, input],
    ...amendments.flatMap((each) => (each.refusal ? [] : [[each.value.round, each.input]])),
  ]);
  const inputsOf = (round) =>
    known.has(round) ? [known.get(round)] : amendments.flatMap((each) => (each.refusal ? each.input : []));
  const isEligible = ({ userId, stage }, { amount }) => stagesFor(amount)[stage]?.eligible.includes(userId);
  const votes = attempts.filter((each) => each.method === 'complete' && mayCount(each));
  const accepted = votes.filter(({ refusal }) => !refusal);

  for (const vote of accepted) {
    const { userId, stage, round } = vote;
    const isFirst = accepted.find((each) => each.userId === userId && each.round === round) === vote;
    must(
      'eligible',
      isFirst && inputsOf(round).some((each) => isEligible(vote, each)),
      `${userId} was allowed ${isFirst ? 'a' : 'a second'} vote, for ${stage} of ${json(inputsOf(round))}`,
    );
  }

  for (const { payload, at } of payments) {
    const paid = payload.after;
    const onIt = votes.filter(({ round }) => inputsOf(round).some((each) => isDeepStrictEqual(each, paid)));
    const inFavour = onIt.filter((vote) => vote.approved && vote.time <= at && isEligible(vote, paid));
    const seats = Object.entries(stagesFor(paid.amount)).flatMap(([stage, { quorum }]) =>
      Array(quorum).fill(stage),
    );
    const said = onIt.map(
      ({ userId, stage, approved }) => `${userId} ${approved ? 'for' : 'against'} in ${stage}`,
    );
    must(
      'approved',
      canFill(seats, inFavour) && !onIt.some(({ approved, refusal }) => !approved && !refusal),
      `${json(paid)} was paid, and its callers know only of: ${said.join(', ')}`,
    );
  }
}

/** Whether each seat can have the vote of a different person. */
function canFill([stage, ...rest], votes) {
  const without = (userId) => votes.filter((vote) => vote.userId !== userId);
  return !stage || votes.some((vote) => vote.stage === stage && canFill(rest, without(vote.userId)));
}
