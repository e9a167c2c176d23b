import { type KeyboardEvent, type MouseEvent, type ReactNode, useMemo, useState } from 'react';
import { startsWith } from '../../../yaml/edit-data.ts';
import type { DataPath } from '../../../yaml/problems.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { useAfterTyping } from '../after-typing.ts';
import { useCatalog } from '../catalog.ts';
import { Diagram } from '../diagram/diagram.tsx';
import type { InsertPlace } from '../diagram/flow.ts';
import { type Source, useRevealed } from '../source.ts';
import { DeleteDialog, planDeletion } from './delete-step.tsx';
import { applyEdits } from './edits/apply.ts';
import { newStep } from './edits/new-steps.ts';
import { stepsOf } from './edits/steps.ts';
import { insertStep } from './edits/structure.ts';
import { InsertMenu } from './insert-menu.tsx';
import { StartPanel } from './panel/start-panel.tsx';
import { StepPanel } from './panel/step-panel.tsx';
import classes from './process.module.css';
import { type Process, ProcessContext } from './process-context.ts';
import { useFocus } from './use-focus.ts';

/** A process as a diagram, with a panel for its start or for one of its steps. */
export function ProcessDesigner({ source }: { source: Source }): ReactNode {
  const { t } = useI18n();
  const hasManagers = useCatalog().has.managers;
  const document = source.value;
  const settled = useAfterTyping(document);
  const [chosen, setChosen] = useState<DataPath>([]);
  const { diagram, panel, setFocus } = useFocus();
  const [inserting, setInserting] = useState<{ place: InsertPlace; anchor: HTMLElement }>();
  const [deleting, setDeleting] = useState<DataPath>();
  const steps = useMemo(() => stepsOf(settled), [settled]);
  // An undo, or an edit of the text, may have taken the step away.
  const stepAround = (path: DataPath): DataPath =>
    steps.findLast((step) => startsWith(path, step.path))?.path ?? [];
  const selected = stepAround(chosen);

  const revealed = useRevealed();
  const [lastRevealed, setLastRevealed] = useState<DataPath>();
  if (revealed !== lastRevealed) {
    setLastRevealed(revealed);
    if (revealed) {
      setChosen(revealed);
      setFocus({ on: 'panel', field: revealed[stepAround(revealed).length] });
    }
  }

  const apply: Process['apply'] = ({ edits, path }, focus) => {
    applyEdits(source, edits);
    setChosen(path);
    if (focus)
      setFocus(focus === 'diagram' ? { on: 'diagram' } : { on: 'panel', field: focus, selectsText: true });
  };

  function insert(place: InsertPlace, type: string): void {
    const surroundings = { t, document, hasManagers };
    apply(
      insertStep(t, document, place, (newId) => newStep(type, surroundings, newId)),
      'label',
    );
  }

  function askToRemove(path: DataPath): void {
    if (path.length === 0) return;
    const { change, isPlain } = planDeletion(t, document, path);
    if (change && isPlain) apply(change, 'diagram');
    else setDeleting(path);
  }

  /** Whoever opens a step by keyboard wants to edit it. With a pointer, the focus stays on its card. */
  function enterPanel({ detail, target }: MouseEvent): void {
    if (detail === 0 && (target as Element).closest('[aria-pressed]'))
      setFocus({ on: 'panel', field: 'label' });
  }

  function leavePanel(event: KeyboardEvent): void {
    const target = event.target as HTMLElement;
    // Dialogs and open lists take Escape for themselves.
    const isOurs =
      event.currentTarget.contains(target) &&
      !target.closest('[aria-expanded=true]:not(button), [role=menu]');
    if (event.key === 'Escape' && isOurs && !event.defaultPrevented) setFocus({ on: 'diagram' });
  }

  return (
    <ProcessContext
      value={{ root: source, settled, apply, revealed: chosen === revealed ? revealed : undefined }}
    >
      <div className={classes.designer}>
        <div ref={diagram} className={classes.diagram} onClickCapture={enterPanel}>
          <Diagram
            document={settled}
            selected={selected}
            problems={source.issues}
            onSelect={setChosen}
            onInsert={(place, anchor) => setInserting({ place, anchor })}
            onDelete={askToRemove}
          />
        </div>
        <section
          key={selected.join()}
          ref={panel}
          className={classes.panel}
          aria-label={t('Settings')}
          onKeyDown={leavePanel}
        >
          {selected.length === 0 ? (
            <StartPanel />
          ) : (
            <StepPanel step={source.at(...selected)} onDelete={() => askToRemove(selected)} />
          )}
        </section>
      </div>
      {inserting && (
        <InsertMenu
          anchor={inserting.anchor}
          onChoose={(type) => insert(inserting.place, type)}
          onClose={() => setInserting(undefined)}
        />
      )}
      {deleting && (
        <DeleteDialog
          path={deleting}
          onDelete={(change) => apply(change, 'diagram')}
          onClose={() => setDeleting(undefined)}
        />
      )}
    </ProcessContext>
  );
}
