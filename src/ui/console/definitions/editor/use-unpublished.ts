import { useState } from 'react';
import { limits } from '../../../../core/limits.ts';
import { useSession } from '../../../session/session.ts';
import type { Selection } from '../place.ts';

export interface Unpublished {
  text: string;
  /** The text, unless it is empty or too large to send. */
  sendable: string | undefined;
  isChanged: boolean;
  set(text: string): void;
  /** Goes back to the text that the editor began with. */
  discard(): void;
}

/** Text that outlives a reload. It stays in this tab, and with this person. */
export function useUnpublished(subject: string, base: Selection | undefined, original: string): Unpublished {
  const { tenant, userId } = useSession().me;
  const key = `batonflow.unpublished.${JSON.stringify([tenant, userId, subject, base])}`;
  const [changed, setChanged] = useState(() => withStorage((storage) => storage.getItem(key)));
  // A textarea has only line feeds, and the server counts columns without a byte order mark.
  const text = (changed ?? original).replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n');
  const fits = new Blob([text]).size <= limits.maxPayloadBytes;
  return {
    text,
    sendable: fits && text.trim() !== '' ? text : undefined,
    isChanged: changed !== null && changed !== original,
    set(next) {
      setChanged(next);
      withStorage((storage) => storage.setItem(key, next));
    },
    discard() {
      setChanged(null);
      withStorage((storage) => storage.removeItem(key));
    },
  };
}

/** Storage may be full or switched off, and the editor works without it. */
function withStorage<Value>(use: (storage: Storage) => Value): Value | null {
  try {
    return use(sessionStorage);
  } catch {
    return null;
  }
}
