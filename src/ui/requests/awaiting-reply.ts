import { type UseQueryResult, useQuery } from '@tanstack/react-query';
import type { RequestFilter, RequestSummary } from '../../client/resources/requests.ts';
import type { Page } from '../../client/types.ts';
import { useSession } from '../session/session.ts';

/** The first page of the person's requests that were sent back to them. */
export function useAwaitingReply(
  filter: Pick<RequestFilter, 'search' | 'workflow'> = {},
): UseQueryResult<Page<RequestSummary>> {
  const { client, may } = useSession();
  return useQuery({
    queryKey: ['requests', 'awaiting-reply', filter],
    queryFn: () => client.requests.list({ ...filter, open: true, status: 'needs_reply' }),
    enabled: may('runs:start'),
  });
}
