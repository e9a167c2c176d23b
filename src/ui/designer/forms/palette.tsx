import { type ReactNode, useId } from 'react';
import { useI18n } from '../../i18n/i18n.tsx';
import { useCatalog } from '../catalog.ts';
import { useDesign } from './design.ts';
import { useDragged } from './dragging.tsx';
import classes from './form-designer.module.css';
import { kindIcons } from './kind-icons.ts';
import { kindNames, type PaletteKind, paletteKinds } from './model/kinds.ts';

/** The kinds of field that this installation can answer. */
export function Palette(): ReactNode {
  const { t } = useI18n();
  const { lookups, has } = useCatalog();
  const id = useId();
  const names = kindNames(t);
  const lacking: Partial<Record<PaletteKind, boolean>> = { lookup: lookups.length === 0, file: !has.files };
  return (
    <section aria-labelledby={id}>
      <div id={id} className={classes.heading}>
        {t('Add a field')}
      </div>
      <div className={classes.palette}>
        {paletteKinds.map(
          (kind) => !lacking[kind] && <PaletteButton key={kind} kind={kind} label={names[kind]} />,
        )}
      </div>
    </section>
  );
}

function PaletteButton({ kind, label }: { kind: PaletteKind; label: string }): ReactNode {
  const { add } = useDesign();
  const draggable = useDragged({ kind, label });
  const Icon = kindIcons[kind];
  return (
    <button type="button" {...draggable} onClick={() => add(kind)}>
      <Icon size={15} />
      {label}
    </button>
  );
}
