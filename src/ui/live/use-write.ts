import { type UseMutationResult, useMutation, useQueryClient } from '@tanstack/react-query';
import { refresh } from './refresh.ts';

export type Write<Input, Output = void> = UseMutationResult<Output, Error, Input>;

/** A write that is pending until the screen shows its outcome. A refusal often means that the screen was stale. */
export function useWrite<Input, Output>(write: (input: Input) => Promise<Output>): Write<Input, Output> {
  const cache = useQueryClient();
  return useMutation({ mutationFn: write, onSettled: () => refresh(cache) });
}
