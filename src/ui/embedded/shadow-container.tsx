import './shadow-container.css';
import { useWindowEvent } from '@mantine/hooks';
import { createContext, type ReactNode, use, useLayoutEffect } from 'react';
import { createPortal } from 'react-dom';
import type { I18nOptions } from '../i18n/i18n.tsx';
import { AttachElement } from '../session/session-provider.tsx';
import { type ColorScheme, ThemeProvider } from '../theme/theme-provider.tsx';
import { sharedSheets } from './shadow-styles.ts';

/** A shadow root with our styles, in an element of the host's page. */
export interface ShadowContainer {
  themed: HTMLElement;
  /** This and `portal` hold the user's data, and are attached only while they are signed in. */
  content: HTMLElement;
  /** For menus, dialogs and toasts. It is in the top layer, so the host's stacking and overflow do not affect it. */
  portal: HTMLElement;
}

/** How each kind of element is laid out, unless the host's styles say otherwise. */
const boxes = {
  block: 'display: block',
  inline: 'display: inline-block',
  none: 'display: contents !important',
  workspace: 'display: grid; grid-template: minmax(0, 1fr) / minmax(0, 1fr); height: max(520px, 80dvh)',
};

const containers = new WeakMap<HTMLElement, ShadowContainer>();

/** A shadow root cannot be removed, so an element keeps its container. */
export function shadowContainerIn(host: HTMLElement, box: keyof typeof boxes): ShadowContainer {
  const known = containers.get(host);
  if (known) return known;

  const root = host.attachShadow({ mode: 'open' });
  root.adoptedStyleSheets = [
    ...sharedSheets,
    sheetOf(`:host { ${boxes[box]} } :host([hidden]) { display: none }`),
  ];
  const themed = root.appendChild(create('batonflow-reset')).appendChild(create('batonflow'));
  const container = {
    themed,
    content: create('batonflow-content'),
    portal: create('batonflow-portal'),
  };
  container.portal.popover = 'manual';
  new MutationObserver(() => showPortal(container)).observe(container.portal, { childList: true });
  themed.addEventListener('keydown', stopTypingPropagation);
  containers.set(host, container);
  return container;
}

/** Shows the portal only while it has content, so that it opens above whatever the host has put in the top layer. */
export function showPortal({ portal }: ShadowContainer): void {
  if (portal.isConnected) portal.togglePopover(portal.hasChildNodes());
}

/** Our lengths are in rem. This cancels a host's `html { font-size }`, but follows the browser's setting. */
function fitScale({ themed }: ShadowContainer): void {
  const [wanted = 0, rem = 0] = [themed.parentElement as Element, document.documentElement].map((element) =>
    Number.parseFloat(getComputedStyle(element).fontSize),
  );
  themed.style.setProperty('--mantine-scale', String((wanted || 16) / (rem || 16)));
}

/** Outside the shadow root a field looks like a plain element, so the host would treat its keys as shortcuts. */
function stopTypingPropagation(event: KeyboardEvent): void {
  const isText = event.key?.length === 1 && !event.ctrlKey && !event.metaKey;
  if (isText && (event.target as Element).matches('input, textarea, select')) event.stopPropagation();
}

function sheetOf(css: string): CSSStyleSheet {
  const created = new CSSStyleSheet();
  created.replaceSync(css);
  return created;
}

function create(className: string): HTMLElement {
  return Object.assign(document.createElement('div'), { className });
}

export const AppearanceContext = createContext<I18nOptions & { colorScheme: ColorScheme }>({
  colorScheme: 'light',
});

interface PortalProps {
  container: ShadowContainer;
  into?: HTMLElement;
  children: ReactNode;
}

/** Renders a signed-in user's content. Each container has its own menu portal, since ids do not cross shadow roots. */
export function SessionPortal({ container, into = container.content, children }: PortalProps): ReactNode {
  useLayoutEffect(() => showPortal(container), [container]);
  return (
    <>
      <AttachElement element={container.content} to={container.themed} />
      <AttachElement element={container.portal} to={container.themed} />
      <ThemedPortal container={container} into={into}>
        {children}
      </ThemedPortal>
    </>
  );
}

/** Renders into a container with the theme. Use it directly for content that needs no session. */
export function ThemedPortal({ container, into = container.themed, children }: PortalProps): ReactNode {
  useLayoutEffect(() => fitScale(container), [container]);
  useWindowEvent('resize', () => fitScale(container));
  return createPortal(
    <ThemeProvider root={container.themed} portal={container.portal} {...use(AppearanceContext)}>
      {children}
    </ThemeProvider>,
    into,
  );
}
