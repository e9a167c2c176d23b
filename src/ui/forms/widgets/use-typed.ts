import type { WidgetProps } from '@rjsf/utils';
import { useState } from 'react';
import { useReport } from '../contexts.ts';

export interface Parsed {
  value?: unknown;
  fault?: string;
}

interface Typed {
  text: string;
  type(text: string, parsed: Parsed): void;
  leave(): void;
}

/**
 * The text of a control whose value is not that text. What cannot be read leaves the field without a value, and
 * keeps the form from being sent. `shown` is the text for the present value.
 */
export function useTyped({ value, onChange }: WidgetProps, shown: string): Typed {
  const [last, setLast] = useState<Parsed & { text: string; hasLeft?: boolean }>();
  // A colleague may have changed the value since.
  const typed = last?.value === (value ?? undefined) ? last : undefined;
  useReport({ fault: typed?.fault, isUrgent: typed?.hasLeft });
  return {
    text: typed?.text ?? shown,
    type(text, parsed) {
      setLast({ text, ...parsed });
      if (parsed.value !== (value ?? undefined)) onChange(parsed.value);
    },
    leave: () => setLast((now) => (now?.fault ? { ...now, hasLeft: true } : undefined)),
  };
}
