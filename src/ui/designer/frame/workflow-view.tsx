import type { ReactNode } from 'react';
import { ProcessDesigner } from '../process/process-designer.tsx';
import { TemplateChooser } from '../process/templates/template-chooser.tsx';
import type { VisualProps } from './props.ts';

/** A new workflow begins with a choice of templates. */
export function WorkflowView({ source, onReplace }: VisualProps): ReactNode {
  return source.value === undefined ? (
    <TemplateChooser onChoose={onReplace} />
  ) : (
    <ProcessDesigner source={source} />
  );
}
