import { Button, type ButtonProps, Group } from '@mantine/core';
import { Clock, FastForward, RotateCcw, Undo2 } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Trial } from '../../../client/resources/trials.ts';
import { ErrorNotice } from '../../common/feedback/notice.tsx';
import { dayMs } from '../../i18n/formats.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { useAttempt } from './card.tsx';
import classes from './trial.module.css';
import type { Player } from './use-trial.ts';

/** The trial's clock, and the ways back. */
export function Controls({ trial, player }: { trial: Trial; player: Player }): ReactNode {
  const { t, format } = useI18n();
  const { now, nextAt, isOver } = trial;
  const [error, attempt] = useAttempt();
  const goTo = (to: string | null): (() => void) | undefined =>
    isOver || to === null ? undefined : () => attempt(() => player.move({ type: 'clock', to }));
  const after = (ms: number): string => new Date(Date.parse(now) + ms).toISOString();
  return (
    <div className={classes.controls} data-controls>
      <Group justify="space-between" gap={4}>
        <span className={classes.clock} role="timer" aria-label={t('The time in the trial')}>
          <Clock size={16} />
          {format.instant(now)}
        </span>
        <Group gap={0}>
          <Control
            variant="subtle"
            px={6}
            color="gray"
            leftSection={<Undo2 size={14} />}
            onClick={() => attempt(player.stepBack)}
          >
            {t('Step back')}
          </Control>
          <Control
            variant="subtle"
            px={6}
            color="gray"
            leftSection={<RotateCcw size={14} />}
            onClick={player.startAgain}
          >
            {t('Start again')}
          </Control>
        </Group>
      </Group>
      <Group gap={6}>
        <Control onClick={goTo(after(dayMs / 24))}>{t('+1 hour')}</Control>
        <Control onClick={goTo(after(dayMs))}>{t('+1 day')}</Control>
        <Control leftSection={<FastForward size={14} />} onClick={goTo(nextAt)}>
          {t('To the next deadline')}
        </Control>
      </Group>
      <ErrorNotice error={error} />
    </div>
  );
}

/** Without `onClick` it is off. `disabled` would drop the focus. */
function Control(props: ButtonProps & { onClick: (() => void) | undefined }): ReactNode {
  const isOff = !props.onClick || undefined;
  return <Button variant="default" size="xs" data-disabled={isOff} aria-disabled={isOff} {...props} />;
}
