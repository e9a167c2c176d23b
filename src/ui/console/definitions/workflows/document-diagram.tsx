import { type ReactNode, useMemo } from 'react';
import { Diagram } from '../../../designer/diagram/diagram.tsx';
import { dataOf } from '../../../designer/publishing/definitions.ts';

/** In a file of its own, so that the canvas and the YAML reader load only when a workflow is opened. */
export function DocumentDiagram({ text }: { text: string }): ReactNode {
  const document = useMemo(() => dataOf(text), [text]);
  return <Diagram document={document} maxHeight={560} />;
}
