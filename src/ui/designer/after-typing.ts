import { createContext, use, useDeferredValue, useMemo } from 'react';

/** Counts the changes of the text other than typing in a field, which can add, remove or move no step. */
export const EditCountContext = createContext(0);

/**
 * For what is costly to draw and is not being typed in. While someone types in a field, it returns an earlier value
 * until their letter is on screen. After any other change it is current at once, so that paths and the focus fit it.
 */
export function useAfterTyping<Value>(value: Value): Value {
  const count = use(EditCountContext);
  const deferred = useDeferredValue(useMemo(() => ({ value, count }), [value, count]));
  return deferred.count === count ? deferred.value : value;
}
