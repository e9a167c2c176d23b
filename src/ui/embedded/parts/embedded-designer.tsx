import { useCallbackRef, useDidUpdate } from '@mantine/hooks';
import { Lock } from 'lucide-react';
import { type ReactNode, useMemo, useRef, useSyncExternalStore } from 'react';
import { isFocusLost } from '../../common/dialogs/use-focus-return.ts';
import { EmptyState } from '../../common/feedback/states.tsx';
import { Store } from '../../common/store.ts';
import { DefinitionsScreen } from '../../console/definitions/definitions-screen.tsx';
import { definitionHref, designed, kindsFor } from '../../console/definitions/route.ts';
import { PublicationListener } from '../../designer/publishing/publication.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { ConnectionNotice } from '../../live/live-updates.tsx';
import { type Router, RouterContext } from '../../navigation/route.ts';
import { type UserSession, useSession } from '../../session/session.ts';
import type { DesignerOptions, Publication } from '../options.ts';
import classes from './embedded-designer.module.css';

/** Keeps the route in memory. */
class LocalRouter extends Store<string> implements Router {
  readonly navigate = (href: string): void => this.publish(href);
}

/** The console's definitions in a host's page. */
export function EmbeddedDesigner({ onPublished, ...options }: DesignerOptions): ReactNode {
  const { t } = useI18n();
  const start = startOf(options, useSession());
  const router = useMemo(() => new LocalRouter(start ?? ''), [start]);
  const href = useSyncExternalStore(router.subscribe, router.read);
  const root = useRef<HTMLElement>(null);
  const hadFocus = useRef(false);
  // The link that led to another screen is gone, and the keyboard would start again at the top of the host's page.
  useDidUpdate(() => {
    if (hadFocus.current && isFocusLost()) root.current?.focus({ preventScroll: true });
  }, [href]);
  // Apart from the publication, which must not seem to fail if the host's listener throws.
  const announce = useCallbackRef((publication: Publication) =>
    queueMicrotask(() => onPublished?.(publication)),
  );
  return (
    <section
      ref={root}
      className={classes.designer}
      aria-label={t('Designer')}
      tabIndex={-1}
      data-focus-fallback
      onFocusCapture={() => {
        hadFocus.current = true;
      }}
    >
      <ConnectionNotice />
      <div className={classes.screen}>
        {start === undefined ? (
          <EmptyState icon={Lock} title={t('You do not have access to this')}>
            {t('Ask your administrator if you need to design workflows.')}
          </EmptyState>
        ) : (
          <RouterContext value={router}>
            <PublicationListener value={announce}>
              <DefinitionsScreen />
            </PublicationListener>
          </RouterContext>
        )}
      </div>
    </section>
  );
}

/** The route that the host asks for, or undefined if the person may not see it. One who may only read it gets its page. */
function startOf(options: DesignerOptions, session: UserSession): string | undefined {
  const lists = kindsFor(session).map(({ kind }) => kind);
  const subject = designed.find(({ kind }) => options[kind]);
  if (!subject && !options.edit) return lists.length > 0 ? definitionHref([]) : undefined;
  const { kind, list, right } = subject ?? designed[0];
  if (!lists.includes(list)) return undefined;
  const name = options[kind];
  const path = options.edit && session.may(right) ? ['publish', kind] : [list];
  return definitionHref(path, name ? { name } : undefined);
}
