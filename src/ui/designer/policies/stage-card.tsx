import { useSortable } from '@dnd-kit/sortable';
import { CSS } from '@dnd-kit/utilities';
import { ActionIcon } from '@mantine/core';
import {
  ArrowDown,
  ChevronDown,
  CircleAlert,
  Ellipsis,
  Equal,
  GripVertical,
  TriangleAlert,
} from 'lucide-react';
import type { ReactNode } from 'react';
import type { ValueChoice } from '../../../documents/values.ts';
import { isObject } from '../../../forms/json.ts';
import { Tag } from '../../common/feedback/tag.tsx';
import { ActionMenu, type MenuAction } from '../../common/inputs/action-menu.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { CustomValue } from '../pickers/custom-value.tsx';
import type { Source } from '../source.ts';
import classes from './policies.module.css';
import { StageSettings } from './stage-settings.tsx';
import { StageSummary } from './stage-summary.tsx';

interface Props {
  id: number;
  name: string;
  source: Source;
  values: readonly ValueChoice[];
  isOpen: boolean;
  actions: MenuAction[];
  onToggle(): void;
}

export function StageCard({ id, name, source, values, isOpen, actions, onToggle }: Props): ReactNode {
  const { t } = useI18n();
  const sortable = useSortable({ id, attributes: { roleDescription: t('movable') } });
  const problems = source.issues.filter(({ isWarning }) => !isWarning).length;
  const warnings = source.issues.length - problems;
  const isParallel = source.at('parallel').value === true;
  return (
    <li
      ref={sortable.setNodeRef}
      className={classes.stage}
      style={{ transform: CSS.Translate.toString(sortable.transform), transition: sortable.transition }}
      aria-label={name}
      data-stage={id}
      data-dragging={sortable.isDragging || undefined}
    >
      {source.path.at(-1) !== 0 && (
        <div className={classes.link} data-hidden={sortable.isSorting || undefined}>
          {isParallel ? <Equal size={14} /> : <ArrowDown size={14} />}
          {isParallel ? t('At the same time') : t('Then')}
        </div>
      )}
      <div className={classes.card} data-open={isOpen || undefined}>
        <div className={classes.head}>
          <ActionIcon
            ref={sortable.setActivatorNodeRef}
            className={classes.grip}
            aria-label={t('Move {name}', { name })}
            {...sortable.attributes}
            {...sortable.listeners}
          >
            <GripVertical size={16} />
          </ActionIcon>
          <button type="button" className={classes.toggle} aria-expanded={isOpen} onClick={onToggle}>
            <span className={classes.name}>
              {name}
              {problems > 0 && (
                <Tag tone="danger" icon={CircleAlert}>
                  {t.count(problems, '{count} problem', '{count} problems')}
                </Tag>
              )}
              {warnings > 0 && (
                <Tag tone="warning" icon={TriangleAlert}>
                  {t.count(warnings, '{count} warning', '{count} warnings')}
                </Tag>
              )}
              <ChevronDown size={16} className={classes.chevron} />
            </span>
            <StageSummary stage={source.value} values={values} />
          </button>
          <ActionMenu actions={actions}>
            <ActionIcon aria-label={t('Actions for {name}', { name })}>
              <Ellipsis size={16} />
            </ActionIcon>
          </ActionMenu>
        </div>
        {isOpen && (
          <div className={classes.body}>
            {isObject(source.value) ? (
              <StageSettings {...{ source, values }} />
            ) : (
              <CustomValue source={source} />
            )}
          </div>
        )}
      </div>
    </li>
  );
}
