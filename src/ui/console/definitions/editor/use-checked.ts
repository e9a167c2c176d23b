import { useDebouncedValue } from '@mantine/hooks';
import { keepPreviousData, useQuery } from '@tanstack/react-query';

const pauseMs = 300;

export interface Checked<Verdict> {
  /** Of earlier input, until `isCurrent`. */
  verdict: Verdict | undefined;
  isCurrent: boolean;
  error: Error | null;
}

/** Asks the server about `input` whenever the typing pauses. Undefined input is not asked about. */
export function useChecked<Input, Verdict>(
  subject: string,
  input: Input | undefined,
  check: (input: Input) => Promise<Verdict>,
): Checked<Verdict> {
  const typed = JSON.stringify(input);
  const [settled] = useDebouncedValue(typed, pauseMs);
  const { data, error, isPlaceholderData } = useQuery({
    queryKey: ['definitions', 'check', subject, settled],
    queryFn: () => check(JSON.parse(settled)),
    enabled: settled !== undefined,
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  return {
    verdict: input === undefined ? undefined : data,
    isCurrent: typed === settled && !isPlaceholderData && data !== undefined,
    error,
  };
}
