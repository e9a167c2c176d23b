import { useIsFetching } from '@tanstack/react-query';
import { useEffect } from 'react';

const quietMs = 1000;

const waiting: (() => unknown)[] = [];

/** For a script that the first screen can do without, but that a person should not have to wait for later. */
export function preloadWhenQuiet(load: () => unknown): void {
  waiting.push(load);
}

/** Loads those scripts once the screen has had its data for a moment, so that they never compete with it. */
export function Preloader(): null {
  const isQuiet = useIsFetching() === 0;
  useEffect(() => {
    if (!isQuiet) return;
    const timer = setTimeout(() => {
      // A failure is reported when the script is needed.
      void Promise.allSettled(waiting.splice(0).map((load) => load()));
    }, quietMs);
    return () => clearTimeout(timer);
  }, [isQuiet]);
  return null;
}
