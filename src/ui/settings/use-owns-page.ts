import { usePlaces } from '../navigation/places.tsx';

/** False in a host's page, whose service worker is not ours. Only our own page has screens for runs. */
export function useOwnsPage(): boolean {
  return usePlaces().hrefOfRun !== undefined;
}
