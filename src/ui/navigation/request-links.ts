import type { Links, RequestPlace } from './links.tsx';
import { hrefOf, navigate } from './route.ts';

/** The addresses of requests on our own page. They keep `params`, which are the list's search and filters. */
export function requestLinks(
  params: Record<string, string | undefined> = {},
): Required<Pick<Links, 'openRequest' | 'hrefOfRequest'>> {
  const hrefOfRequest = ({ runId, isAmending, workflow }: RequestPlace): string =>
    hrefOf(['requests', runId ?? 'new', isAmending ? 'amend' : undefined], { ...params, kind: workflow });
  return { hrefOfRequest, openRequest: (place, options) => navigate(hrefOfRequest(place), options) };
}
