import { ActionIcon, Button, SegmentedControl, Title, Tooltip } from '@mantine/core';
import {
  ArrowLeft,
  Download,
  Ellipsis,
  type LucideIcon,
  Play,
  Redo2,
  Trash2,
  Undo2,
  Upload,
} from 'lucide-react';
import type { ReactNode } from 'react';
import { ActionMenu } from '../../common/inputs/action-menu.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import classes from './frame.module.css';

export type View = 'design' | 'text' | 'both';

interface Props {
  title: string;
  titleId: string;
  status: ReactNode;
  view: View;
  /** Whether there is room for both views. */
  isWide: boolean;
  onView(view: View): void;
  onClose?(): void;
  /** An action is undefined while it is not possible. */
  onUndo: (() => void) | undefined;
  onRedo: (() => void) | undefined;
  onOpenFile(): void;
  onDownload: (() => void) | undefined;
  onDiscard: (() => void) | undefined;
  hasTrial: boolean;
  onTry: (() => void) | undefined;
  onPublish: (() => void) | undefined;
}

export function Toolbar(props: Props): ReactNode {
  const { title, titleId, status, view, isWide, onView, onClose, onDownload, onTry, onPublish } = props;
  const { t } = useI18n();
  const views: { value: View; label: string }[] = [
    { value: 'design', label: t('Design') },
    { value: 'text', label: t('Text') },
  ];
  if (isWide) views.push({ value: 'both', label: t('Side by side') });
  const fileActions = [{ label: t('Open a file'), icon: Upload, run: props.onOpenFile }];
  if (onDownload) fileActions.push({ label: t('Download'), icon: Download, run: onDownload });
  if (props.onDiscard) fileActions.push({ label: t('Discard changes'), icon: Trash2, run: props.onDiscard });
  return (
    <div className={classes.toolbar}>
      <div className={classes.name}>
        {onClose && <IconButton label={t('Back')} icon={ArrowLeft} onClick={onClose} />}
        <Title id={titleId} order={1} size="h5">
          {title}
        </Title>
        {status}
      </div>
      <SegmentedControl
        size="xs"
        className={classes.views}
        aria-label={t('View')}
        withItemsBorders={false}
        data={views}
        value={view}
        onChange={(chosen) => onView(chosen as View)}
      />
      <div className={classes.actions}>
        <IconButton label={t('Undo')} icon={Undo2} onClick={props.onUndo} />
        <IconButton label={t('Redo')} icon={Redo2} onClick={props.onRedo} />
        <ActionMenu actions={fileActions}>
          <ActionIcon variant="subtle" color="gray" size={30} aria-label={t('File')}>
            <Ellipsis size={16} />
          </ActionIcon>
        </ActionMenu>
        {props.hasTrial && (
          <Button
            variant="default"
            size="xs"
            leftSection={<Play size={14} />}
            disabled={!onTry}
            onClick={onTry}
          >
            {t('Try it')}
          </Button>
        )}
        <Button size="xs" disabled={!onPublish} onClick={onPublish}>
          {t('Publish')}
        </Button>
      </div>
    </div>
  );
}

interface IconButtonProps {
  label: string;
  icon: LucideIcon;
  onClick: (() => void) | undefined;
}

/** Without an action it is dimmed, but keeps the focus, which would otherwise be lost after the last undo. */
function IconButton({ label, icon: Icon, onClick }: IconButtonProps): ReactNode {
  return (
    <Tooltip label={label} openDelay={400}>
      <ActionIcon
        variant="subtle"
        color="gray"
        size={30}
        aria-label={label}
        aria-disabled={!onClick}
        onClick={onClick}
      >
        <Icon size={16} />
      </ActionIcon>
    </Tooltip>
  );
}
