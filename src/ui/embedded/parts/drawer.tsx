import { ActionIcon, Text } from '@mantine/core';
import { useDidUpdate } from '@mantine/hooks';
import { ChevronDown, ChevronUp, type LucideIcon, X } from 'lucide-react';
import { type ReactNode, useLayoutEffect, useRef, useState } from 'react';
import { createPortal } from 'react-dom';
import { confirmLeave } from '../../common/dialogs/leave-guard.ts';
import { focusedElement } from '../../common/dialogs/use-focus-return.ts';
import { lazyComponent } from '../../common/feedback/error-boundary.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { ConnectionNotice } from '../../live/live-updates.tsx';
import type { DrawerState, EmbedStore, TaskDrawerState } from '../embed-store.ts';
import type { Answered, SentRequest } from '../options.ts';
import { type ShadowContainer, showPortal } from '../shadow-container.tsx';
import classes from './parts.module.css';

const TaskDetail = lazyComponent(async () => (await import('../../task/task-detail.tsx')).TaskDetail);
const RequestPane = lazyComponent(async () => (await import('../../requests/request-pane.tsx')).RequestPane);

interface DrawerProps {
  layer: ShadowContainer;
  store: EmbedStore;
  drawer: DrawerState;
  onAnswered?(answered: Answered): void;
  onSent?(sent: SentRequest): void;
}

export function Drawer({ layer, store, drawer, onAnswered, onSent }: DrawerProps): ReactNode {
  const { t } = useI18n();
  const [panel] = useState(() => Object.assign(document.createElement('div'), { className: classes.panel }));
  const isTask = 'taskId' in drawer;
  const label = isTask ? t('Task') : t('Request');
  useLayoutEffect(() => showModal(layer, panel, label, store.close), [layer, panel, label, store]);

  const subject = isTask ? drawer.taskId : `${drawer.request.runId} ${!!drawer.request.isAmending}`;
  const content = useRef<HTMLDivElement>(null);
  // The button that led from one view of a request to the next is gone.
  useDidUpdate(() => {
    if (!isTask) content.current?.focus();
  }, [subject]);
  return createPortal(
    <>
      <div className={classes.bar}>
        {isTask && drawer.taskIds.length > 1 && <Position store={store} drawer={drawer} />}
        <span className={classes.spacer} />
        <BarButton icon={X} label={t('Close')} onClick={store.close} />
      </div>
      <ConnectionNotice />
      <div key={subject} ref={content} tabIndex={isTask ? undefined : 0} className={classes.detail}>
        {isTask ? (
          <TaskDetail taskId={drawer.taskId} onAnswered={() => onAnswered?.({ taskId: drawer.taskId })} />
        ) : (
          <RequestPane place={drawer.request} onSent={(runId) => onSent?.({ runId })} />
        )}
      </div>
    </>,
    panel,
  );
}

function Position({ store, drawer }: { store: EmbedStore; drawer: TaskDrawerState }): ReactNode {
  const { t } = useI18n();
  const { taskId, taskIds } = drawer;
  const index = taskIds.indexOf(taskId);
  const goTo = (other: string | undefined): (() => void) | undefined =>
    other === undefined ? undefined : () => store.open(other, drawer);
  return (
    <>
      <BarButton icon={ChevronUp} label={t('Previous task')} onClick={goTo(taskIds[index - 1])} />
      <BarButton icon={ChevronDown} label={t('Next task')} onClick={goTo(taskIds[index + 1])} />
      <Text size="sm" c="dimmed" ms={6} aria-live="polite">
        {t('{position} of {total}', { position: index + 1, total: taskIds.length })}
      </Text>
    </>
  );
}

interface BarButtonProps {
  icon: LucideIcon;
  label: string;
  onClick?(): void;
}

/** Stays focusable without `onClick`, so that reaching the end of the list does not drop the focus. */
function BarButton({ icon: Icon, label, onClick }: BarButtonProps): ReactNode {
  return (
    <ActionIcon size="lg" aria-label={label} aria-disabled={!onClick} onClick={onClick}>
      <Icon size={18} />
    </ActionIcon>
  );
}

/** Shows `panel` in a native dialog, which makes the host's page inert without changing it. Returns a function that closes it. */
function showModal(
  layer: ShadowContainer,
  panel: HTMLElement,
  label: string,
  onClose: () => void,
): () => void {
  const opener = focusedElement();
  const openersRoot = opener?.getRootNode() as ParentNode | undefined;
  const fallback = openersRoot?.querySelector<HTMLElement>('[data-focus-fallback]');
  const dialog = Object.assign(document.createElement('dialog'), {
    className: classes.drawer,
    ariaLabel: label,
  });
  dialog.onclose = onClose;
  // A phone's Back gesture closes the drawer, and with it any dialog that has unsaved edits.
  dialog.oncancel = (event) => void (confirmLeave() || event.preventDefault());
  dialog.addEventListener('mousedown', (event) => {
    if (event.target !== dialog) return;
    // A press on the backdrop would otherwise take the focus from the opener again.
    event.preventDefault();
    // The second press of a double click on a row lands here too.
    if (event.detail < 2) onClose();
  });
  dialog.addEventListener(
    'keydown',
    (event) => event.key === 'Escape' && isForSomethingInside(event, layer) && event.preventDefault(),
    { capture: true },
  );
  // Menus and toasts move into the dialog, or they would be inert too.
  layer.content.append(dialog);
  dialog.append(panel, layer.portal);
  dialog.showModal();
  showPortal(layer);
  const unlockScroll = lockScroll();

  return () => {
    unlockScroll();
    dialog.onclose = null;
    dialog.close();
    layer.themed.append(layer.portal);
    dialog.remove();
    showPortal(layer);
    // The row of a task that has been answered is gone.
    (opener?.isConnected ? opener : fallback)?.focus({ preventScroll: true });
  };
}

/** Locks the page's scroll through an animation, which leaves no attribute or style sheet in the host's document. */
function lockScroll(): () => void {
  const { documentElement: html, body } = document;
  const hold = (element: Element, style: Keyframe): Animation =>
    element.animate([style, style], { fill: 'forwards' });
  const holds = innerWidth > html.clientWidth ? [hold(html, { scrollbarGutter: 'stable' })] : [];
  // The viewport takes the body's overflow unless the root has one.
  holds.push(hold(getComputedStyle(html).overflow === 'visible' ? body : html, { overflow: 'hidden' }));
  return () => {
    for (const each of holds) each.cancel();
  };
}

/** Uses the event's path, since the layer that Escape closes may have been removed already. */
function isForSomethingInside(event: KeyboardEvent, { portal }: ShadowContainer): boolean {
  const floating = '[role=dialog], [role=menu], [data-mantine-stop-propagation=true]';
  return (
    event.composedPath().some((target) => target instanceof Element && target.matches(floating)) ||
    portal.querySelector('[role=dialog], [role=menu]') !== null
  );
}
