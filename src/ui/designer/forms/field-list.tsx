import { useMergedRef } from '@mantine/hooks';
import { CircleAlert, EyeOff, FileText, Split, Stamp, TriangleAlert } from 'lucide-react';
import { type KeyboardEvent, type ReactNode, type RefObject, useEffect, useId, useRef } from 'react';
import { SmallButton } from '../../common/inputs/small-button.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import type { DesignIssue } from '../source.ts';
import { movableIn, placeBeside, useDesign } from './design.ts';
import { Gap, useDragged, useDropArea } from './dragging.tsx';
import classes from './form-designer.module.css';
import { kindIcons } from './kind-icons.ts';
import { isRequired, requiredWhen } from './model/edits.ts';
import { issuesOf } from './model/issues.ts';
import { type FormField, type Holder, isDeclared } from './model/outline.ts';

/** The form's fields in their order, to select and to drag. */
export function FieldList(): ReactNode {
  const { t } = useI18n();
  const { outline, use, selected, selection, select, addDecision } = useDesign();
  const { setNodeRef } = useDropArea('list');
  const id = useId();
  const current = useRef<HTMLButtonElement>(null);
  // A row that moves to another group is a new element, so the focus is put back on it.
  const hasMoved = useRef(false);
  useEffect(() => {
    if (hasMoved.current) current.current?.focus();
    hasMoved.current = false;
  });
  const { serial, focus } = selection;
  useEffect(() => {
    if (serial > 0 && focus === 'list') current.current?.focus();
  }, [serial, focus]);

  function moveByKey(event: KeyboardEvent): void {
    hasMoved.current = event.altKey && event.key in steps;
  }

  return (
    <section ref={setNodeRef} className={classes.list} aria-labelledby={id} onKeyDownCapture={moveByKey}>
      <div id={id} className={classes.heading}>
        {t('Fields')}
      </div>
      <button
        ref={selected ? undefined : current}
        type="button"
        className={classes.row}
        aria-current={!selected || undefined}
        onClick={() => select(undefined)}
      >
        <FileText size={15} />
        <span>{t('The whole form')}</span>
        <IssueMark issues={issuesOf(outline, undefined)} />
      </button>
      <Rows holder={outline.root} current={current} />
      {outline.decision && <Row field={outline.decision} current={current} />}
      {use === 'task' && !outline.decision && outline.takesFields && (
        <SmallButton fullWidth mt={4} leftSection={<Stamp size={14} />} onClick={addDecision}>
          {t('Make it an approval')}
        </SmallButton>
      )}
    </section>
  );
}

type Current = { current: RefObject<HTMLButtonElement | null> };

function Rows({ holder, current }: { holder: Holder } & Current): ReactNode {
  const { t } = useI18n();
  const fields = movableIn(holder);
  return (
    <div className={holder.owner && classes.inner}>
      {fields.length > 0 && (
        <ul>
          {fields.map((field) => (
            <li key={field.key}>
              <Gap holder={holder} before={field} />
              <Row field={field} current={current} />
              {field.inner && <Rows holder={field.inner} current={current} />}
            </li>
          ))}
        </ul>
      )}
      {fields.length === 0 && (
        <p className={classes.empty}>{t('Click a kind of field above, or drag it here.')}</p>
      )}
      <Gap holder={holder} />
    </div>
  );
}

const steps: Record<string, -1 | 1> = { ArrowUp: -1, ArrowDown: 1 };

function Row({ field, current }: { field: FormField } & Current): ReactNode {
  const { t } = useI18n();
  const { outline, selected, select, move } = useDesign();
  const { kind, label, ui } = field;
  const draggable = useDragged({ kind, label, field }, kind === 'decision' || !isDeclared(field));
  const ref = useMergedRef(draggable.ref, field === selected ? current : undefined);
  const Icon = kindIcons[kind];

  function onKeyDown(event: KeyboardEvent): void {
    const step = event.altKey ? steps[event.key] : undefined;
    const place = step && placeBeside(field, step);
    if (step) event.preventDefault();
    if (place) move(field, place);
  }

  return (
    <button
      {...draggable}
      ref={ref}
      type="button"
      className={classes.row}
      aria-current={field === selected || undefined}
      aria-keyshortcuts="Alt+ArrowUp Alt+ArrowDown"
      onKeyDown={onKeyDown}
      // From the keyboard, the settings would otherwise be as many tabs away as there are fields.
      onClick={({ detail }) => select(field.path, detail === 0 ? 'panel' : undefined)}
    >
      <Icon size={15} />
      <span data-required={(isRequired(field) && kind !== 'group' && kind !== 'decision') || undefined}>
        {kind === 'decision' ? t('Decision') : label}
      </span>
      {(ui.at('ui:displayIf').value !== undefined || requiredWhen(outline, field)) && (
        <Split size={13} role="img" aria-label={t('Has a condition')} />
      )}
      {ui.at('ui:visibleTo').value !== undefined && (
        <EyeOff size={13} role="img" aria-label={t('Only for some roles')} />
      )}
      <IssueMark issues={issuesOf(outline, field)} />
    </button>
  );
}

function IssueMark({ issues }: { issues: DesignIssue[] }): ReactNode {
  const { t } = useI18n();
  if (issues.length === 0) return null;
  if (issues.every(({ isWarning }) => isWarning))
    return <TriangleAlert size={14} role="img" aria-label={t('Has a warning')} data-tone="warning" />;
  return <CircleAlert size={14} role="img" aria-label={t('Has a problem')} data-tone="danger" />;
}
