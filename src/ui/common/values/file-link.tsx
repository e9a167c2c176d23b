import { type UseQueryResult, useMutation, useQuery } from '@tanstack/react-query';
import { Paperclip } from 'lucide-react';
import { type ReactNode, use } from 'react';
import { hasCode } from '../../../client/api-error.ts';
import type { Attachment } from '../../../client/resources/attachments.ts';
import { fileSize } from '../../i18n/formats.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { useSession } from '../../session/session.ts';
import classes from './file-link.module.css';
import { BackendContext } from './form-backend.ts';

export function useAttachment(reference: string, enabled = true): UseQueryResult<Attachment> {
  const { key, describeFile } = use(BackendContext);
  const { client } = useSession();
  return useQuery({
    queryKey: ['attachment', reference, key],
    queryFn: () => (describeFile ?? client.attachments.get)(reference),
    enabled,
    // A file never changes, and one that was just removed must not be refetched.
    staleTime: ({ state }) => (state.data ? 'static' : 0),
  });
}

/**
 * A file's name and size. It downloads through the client, since a plain link would carry no token. `reference` may
 * also be a data URL.
 */
export function FileLink({ reference }: { reference: string }): ReactNode {
  const { t, format } = useI18n();
  const { client } = useSession();
  const open = use(BackendContext).download ?? client.attachments.download;
  const isInline = reference.startsWith('data:');
  const { data: attached, error } = useAttachment(reference, !isInline);
  const file = isInline ? { name: nameInDataUrl(reference) || t('File'), size: undefined } : attached;
  const download = useMutation({
    mutationFn: async (name: string) =>
      saveFile(isInline ? contentOf(reference) : await (await open(reference)).blob(), name),
  });
  if (!file) {
    const isGone = hasCode(error, 'attachment_not_found');
    const why = isGone ? t('This file is not available') : t('The file could not be loaded');
    return <span className={classes.file}>{error ? why : t('Loading…')}</span>;
  }
  const start = (): void => void (download.isPending || download.mutate(file.name));
  return (
    <span className={classes.file}>
      {/* biome-ignore lint/a11y/useSemanticElements: a disabled form would disable a real button */}
      <span
        role="button"
        tabIndex={0}
        className={classes.name}
        aria-busy={download.isPending}
        onClick={start}
        onKeyDown={(event) => {
          if (event.key !== 'Enter' && event.key !== ' ') return;
          event.preventDefault();
          start();
        }}
      >
        <Paperclip size={14} />
        {file.name}
      </span>
      {file.size !== undefined && fileSize(file.size, format.locale)}
      {download.isError && (
        <span role="alert" className={classes.failure}>
          {t('The download failed. Try again.')}
        </span>
      )}
    </span>
  );
}

export function nameInDataUrl(url: string): string | null {
  return new URLSearchParams(/;(name=[^;,]*)/.exec(url.slice(0, 2000))?.[1]).get('name');
}

/** `fetch` would need `data:` in the page's content security policy. */
function contentOf(url: string): Blob {
  const comma = url.indexOf(',');
  const body = decodeURIComponent(url.slice(comma + 1));
  if (!url.slice(0, comma).endsWith(';base64')) return new Blob([body]);
  return new Blob([Uint8Array.from(atob(body), (byte) => byte.charCodeAt(0))]);
}

/** Has the browser save the content as a download. */
export function saveFile(content: Blob, name: string): void {
  // The blob URL has the page's origin, so its type must never be one that a browser would execute.
  const href = URL.createObjectURL(new Blob([content], { type: 'application/octet-stream' }));
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
