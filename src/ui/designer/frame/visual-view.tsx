import { Button } from '@mantine/core';
import { FileWarning } from 'lucide-react';
import { type ComponentType, memo, type ReactNode, Suspense } from 'react';
import { ErrorBoundary } from 'react-error-boundary';
import type { DataPath } from '../../../yaml/problems.ts';
import { EmptyState, Loading } from '../../common/feedback/states.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { EditCountContext } from '../after-typing.ts';
import { RevealedContext } from '../source.ts';
import classes from './frame.module.css';
import type { VisualProps } from './props.ts';

interface Props extends VisualProps {
  Visual: ComponentType<VisualProps>;
  /** While it is false, `source` is of the last text that could be read. */
  isReadable: boolean;
  revealed: DataPath | undefined;
  editCount: number;
  onShowText(): void;
}

/** One kind's designer. It is not drawn again for each key that is typed in the text view. */
export const VisualView = memo(
  ({ Visual, source, isReadable, revealed, editCount, onReplace, onShowText }: Props): ReactNode => {
    const { t } = useI18n();
    const instead = (title: string, advice: string): ReactNode => (
      <div className={classes.paused} role="status">
        <EmptyState
          icon={FileWarning}
          title={title}
          action={
            <Button variant="default" size="xs" onClick={onShowText}>
              {t('Go to the text')}
            </Button>
          }
        >
          {advice}
        </EmptyState>
      </div>
    );
    const broken = instead(
      t('This could not be shown'),
      t('Undo your last change, go on in the text, or reload the page. Nothing is lost.'),
    );
    return (
      <>
        <div className={classes.visual} inert={!isReadable}>
          <ErrorBoundary fallback={broken} resetKeys={[source.value]}>
            <Suspense fallback={<Loading />}>
              <RevealedContext value={revealed}>
                <EditCountContext value={editCount}>
                  {(isReadable || source.value !== undefined) && (
                    <Visual source={source} onReplace={onReplace} />
                  )}
                </EditCountContext>
              </RevealedContext>
            </Suspense>
          </ErrorBoundary>
        </div>
        {!isReadable &&
          instead(
            t('The text has a mistake'),
            t('The design is paused until you correct it, or undo the change. Nothing is lost.'),
          )}
      </>
    );
  },
);
