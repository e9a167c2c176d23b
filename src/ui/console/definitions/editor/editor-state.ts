import { useState } from 'react';
import { limits } from '../../../../core/limits.ts';
import { useLeaveWarning } from '../../../common/dialogs/leave-guard.ts';
import { useSession } from '../../../session/session.ts';
import { StorageItem } from '../../../session/storage-item.ts';
import type { DefinitionRef } from '../route.ts';

export interface EditorText {
  text: string;
  /** The text, unless it is empty or too large to send. */
  sendable: string | undefined;
  isChanged: boolean;
  /** Undefined reverts to the original text. */
  set(text: string | undefined): void;
}

/** The editor's text. It survives a reload, and is stored per tab and per user. */
export function useEditorText(
  subject: string,
  base: DefinitionRef | undefined,
  original: string,
): EditorText {
  const storage = new StorageItem<string>('unpublished-text', useSession().me, [subject, base]);
  const [changed, setChanged] = useState(() => storage.read());
  const isChanged = changed !== undefined && changed !== original;
  useLeaveWarning(() => isChanged);
  // A textarea has only line feeds, and the server counts columns without a byte order mark.
  const text = (changed ?? original).replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n');
  const fits = new Blob([text]).size <= limits.maxPayloadBytes;
  function set(next: string | undefined): void {
    setChanged(next);
    storage.write(next);
  }
  return { text, sendable: fits && text.trim() !== '' ? text : undefined, isChanged, set };
}

export { type ServerCheck, useServerCheck } from '../../../designer/server-check.ts';
