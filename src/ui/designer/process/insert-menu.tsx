import { Menu, Portal, Text } from '@mantine/core';
import { Fragment, type ReactNode } from 'react';
import { useI18n } from '../../i18n/i18n.tsx';
import { kindOf } from '../diagram/step-kinds.ts';
import classes from './process.module.css';

interface Props {
  /** The button in the diagram that asked for it. */
  anchor: HTMLElement;
  onChoose(type: string): void;
  onClose(): void;
}

/** Every kind of step, the most used first. */
export function InsertMenu({ anchor, onChoose, onClose }: Props): ReactNode {
  const { t } = useI18n();
  const groups = [
    { name: t('People'), kinds: { approval: t('Ask for approval'), task: t('Give someone a task') } },
    {
      name: t('Flow'),
      kinds: {
        decision: t('Choose a path'),
        fork: t('Do things in parallel'),
        timer: t('Wait'),
        complete: t('Finish'),
        fail: t('Stop with an error'),
      },
    },
    {
      name: t('Other systems'),
      kinds: {
        call: t('Call a service'),
        dispatch: t('Send a message to a service'),
        wait: t('Wait for a signal'),
        reply: t('Reply to a signal'),
        compensate: t('Undo earlier steps'),
        keep: t('Keep what is done'),
      },
    },
  ];
  const { x, y, width, height } = anchor.getBoundingClientRect();
  // A card keeps the focus when it is panned out of sight, and its key must still open a menu that can be seen.
  const left = Math.max(0, Math.min(x, innerWidth - width));
  const top = Math.max(0, Math.min(y, innerHeight - height));
  // In place, the toolbar would show through it. The portal is outside the page's landmarks, so it brings its own.
  return (
    <Portal>
      <section aria-label={t('Add a step')}>
        <Menu
          opened
          onClose={() => {
            anchor.focus({ preventScroll: true });
            onClose();
          }}
          position="right"
          width={400}
          floatingStrategy="fixed"
          returnFocus={false}
          middlewares={{ flip: true, shift: { padding: 8, crossAxis: true } }}
        >
          <Menu.Target>
            <span className={classes.anchor} style={{ left, top, width, height }} aria-hidden />
          </Menu.Target>
          <Menu.Dropdown className={classes.kinds} aria-label={t('Add a step')} aria-labelledby={undefined}>
            {groups.map(({ name, kinds }) => (
              <Fragment key={name}>
                <Menu.Label>{name}</Menu.Label>
                {Object.entries(kinds).map(([type, label]) => {
                  const { icon: Icon, description } = kindOf(type);
                  return (
                    <Menu.Item key={type} leftSection={<Icon size={16} />} onClick={() => onChoose(type)}>
                      {label}
                      <Text component="span" display="block" size="xs" c="dimmed">
                        {description(t)}
                      </Text>
                    </Menu.Item>
                  );
                })}
              </Fragment>
            ))}
          </Menu.Dropdown>
        </Menu>
      </section>
    </Portal>
  );
}
