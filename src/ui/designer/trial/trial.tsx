import { Modal } from '@mantine/core';
import { FlaskConical } from 'lucide-react';
import { type ReactNode, useEffect, useMemo, useRef } from 'react';
import { getOwn } from '../../../forms/json.ts';
import { useFocusReturn } from '../../common/dialogs/use-focus-return.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { Diagram } from '../diagram/diagram.tsx';
import { stepLabel } from '../diagram/step-kinds.ts';
import { stepsOf } from '../process/edits/steps.ts';
import { readOnlySource } from '../source.ts';
import { Controls } from './controls.tsx';
import { PlayPanel } from './play-panel.tsx';
import { progressOf } from './progress.ts';
import { StartPanel } from './start-panel.tsx';
import classes from './trial.module.css';
import { useTrial } from './use-trial.ts';

interface Props {
  /** The workflow document, which need not be published. */
  text: string;
  onClose(): void;
}

/** A dialog for stepping through a process as its requester and its approvers. Nothing in it is real. */
export function Trial({ text, onClose }: Props): ReactNode {
  const { t } = useI18n();
  const document = useMemo(() => readOnlySource(text).value, [text]);
  const labels = useMemo(
    () => new Map(stepsOf(document).map(({ fields }) => [fields.id, stepLabel(fields, t)])),
    [document, t],
  );
  const player = useTrial(text, getOwn(document, 'id'));
  const { trial } = player;
  const progress = useMemo(() => trial && progressOf(t, trial), [t, trial]);
  const content = useRef<HTMLDivElement>(null);
  const isStarted = trial !== undefined;
  const wasStarted = useRef(false);
  useFocusReturn();
  useEffect(() => {
    // Starting again removes the button that had the focus.
    if (wasStarted.current && !isStarted) content.current?.focus();
    wasStarted.current = isStarted;
  }, [isStarted]);
  return (
    <Modal.Root
      opened
      onClose={onClose}
      closeOnClickOutside={false}
      returnFocus={false}
      size={1240}
      xOffset={16}
      yOffset={16}
      centered
    >
      <Modal.Overlay backgroundOpacity={0.4} />
      <Modal.Content classNames={{ content: classes.dialog }}>
        {/* Mantine renders a `header`, which would be a second banner landmark. */}
        <Modal.Header role="presentation" className={classes.header}>
          <Modal.Title fw={600}>{t('Try it')}</Modal.Title>
          <p className={classes.banner}>
            <FlaskConical size={16} />
            {t(
              'Nothing here is real. No one is asked or notified, no service is called, and nothing is saved.',
            )}
          </p>
          <Modal.CloseButton aria-label={t('Close')} />
        </Modal.Header>
        <div className={classes.sides}>
          <div className={classes.diagram}>
            <Diagram document={document} progress={progress} />
          </div>
          <div className={classes.panel} data-panel>
            {trial && <Controls trial={trial} player={player} />}
            <div ref={content} className={classes.content} tabIndex={-1}>
              {trial ? (
                <PlayPanel trial={trial} player={player} labelOf={(stepId) => labels.get(stepId) ?? stepId} />
              ) : (
                <StartPanel text={text} player={player} />
              )}
            </div>
          </div>
        </div>
      </Modal.Content>
    </Modal.Root>
  );
}
