import { useDebouncedValue } from '@mantine/hooks';
import { keepPreviousData, useQuery } from '@tanstack/react-query';

const pauseMs = 300;

export interface ServerCheck<Result> {
  /** Belongs to earlier input unless `isCurrent`. */
  result: Result | undefined;
  isCurrent: boolean;
  error: Error | null;
}

/** Sends `input` to the server whenever typing pauses, unless it is undefined. */
export function useServerCheck<Input, Result>(
  subject: string,
  input: Input | undefined,
  check: (input: Input) => Promise<Result>,
): ServerCheck<Result> {
  const typed = JSON.stringify(input);
  const [debounced] = useDebouncedValue(typed, pauseMs);
  const { data, error, isPlaceholderData } = useQuery({
    queryKey: ['definitions', 'check', subject, debounced],
    queryFn: () => check(JSON.parse(debounced)),
    enabled: debounced !== undefined,
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  return {
    result: input === undefined ? undefined : data,
    isCurrent: typed === debounced && !isPlaceholderData && data !== undefined,
    error,
  };
}
