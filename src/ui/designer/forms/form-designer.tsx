import { memo, type ReactNode, useEffect, useEffectEvent, useMemo } from 'react';
import { startsWith } from '../../../yaml/edit-data.ts';
import type { DataPath } from '../../../yaml/problems.ts';
import { useAfterTyping } from '../after-typing.ts';
import { type Source, useRevealed } from '../source.ts';
import { DesignContext, type DesignOptions, useDesign, useDesignState } from './design.ts';
import { Dragging } from './dragging.tsx';
import { FieldList } from './field-list.tsx';
import classes from './form-designer.module.css';
import { LivePreview } from './live-preview.tsx';
import { fieldOfPlace } from './model/issues.ts';
import { outlineOf } from './model/outline.ts';
import { Palette } from './palette.tsx';
import { SettingsPanel } from './panel/panel.tsx';

interface Props extends DesignOptions {
  /** A form with a `jsonSchema` and a `uiSchema`. The first field creates it if it is absent. */
  source: Source;
}

/**
 * A palette and the form's fields, the settings of the selected one, and a preview. It fills its parent. The keys of
 * fields that were added follow their labels until it is unmounted, so mount it again once the form is published.
 */
export function FormDesigner({ source, ...options }: Props): ReactNode {
  const outline = useMemo(() => outlineOf(source, options.use), [source, options.use]);
  const design = useDesignState(outline, options);
  // Only the settings are drawn again before a typed letter shows.
  const settled = useAfterTyping(design);
  const revealed = useRevealed();
  const reveal = useEffectEvent((place: DataPath): void => {
    if ([source, outline.root.schema].some(({ path }) => startsWith(place, path)))
      design.select(fieldOfPlace(outline, place)?.path, 'panel');
  });
  useEffect(() => {
    if (!revealed) return;
    // A dialog that has just opened takes the focus first.
    const timer = setTimeout(() => reveal(revealed), 1);
    return () => clearTimeout(timer);
  }, [revealed]);

  return (
    <DesignContext value={settled}>
      <Dragging>
        <div className={classes.designer}>
          <div className={classes.columns}>
            <Fields />
            <DesignContext value={design}>
              <SettingsPanel key={design.selection.serial} />
            </DesignContext>
            <Preview />
          </div>
        </div>
      </Dragging>
    </DesignContext>
  );
}

const Fields = memo(function Fields(): ReactNode {
  const { outline } = useDesign();
  return (
    <div className={classes.fields}>
      {outline.takesFields && <Palette />}
      <FieldList />
    </div>
  );
});

const Preview = memo(LivePreview);
