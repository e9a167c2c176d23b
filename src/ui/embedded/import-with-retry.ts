import type { Embed, EmbedStore } from './embed-store.ts';
import type { Strings } from './options.ts';

interface Options {
  store: EmbedStore;
  strings(): Strings | undefined;
  isWanted(): boolean;
}

const [firstPauseMs, longestPauseMs] = [1000, 30_000];

/** Retries an import, and meanwhile shows a notice in each list. Returns undefined if `isWanted` becomes false. */
export async function importWithRetry<Module>(
  load: () => Promise<Module>,
  { store, strings, isWanted }: Options,
): Promise<Module | undefined> {
  const notices = new Map<HTMLElement, HTMLElement>();
  try {
    for (let pauseMs = firstPauseMs; ; pauseMs = Math.min(2 * pauseMs, longestPauseMs)) {
      try {
        return await load();
      } catch (error) {
        if (pauseMs === firstPauseMs) console.warn('Batonflow could not load its script.', error);
      }
      for (const { kind, host } of store.read().embeds)
        if (kind !== 'badge' && !notices.has(host))
          notices.set(host, host.appendChild(noticeIn(kind, strings())));
      await new Promise((resume) => setTimeout(resume, pauseMs));
      if (!isWanted()) return undefined;
    }
  } finally {
    for (const notice of notices.values()) notice.remove();
  }
}

/** Unstyled, because our styles are in the script that failed. Some browsers cache a failed import until a reload. */
function noticeIn(kind: Embed['kind'], strings: Strings | undefined): HTMLElement {
  const t = (text: string): string => (typeof strings?.[text] === 'string' ? strings[text] : text);
  const texts: Partial<Record<Embed['kind'], string>> = {
    requests: t('The requests could not be loaded. If they do not appear in a moment, reload the page.'),
    designer: t('The designer could not be loaded. If it does not appear in a moment, reload the page.'),
  };
  const notice = Object.assign(document.createElement('p'), {
    role: 'alert',
    textContent:
      texts[kind] ?? t('The tasks could not be loaded. If they do not appear in a moment, reload the page.'),
  });
  notice.style.padding = '0 1em';
  return notice;
}
