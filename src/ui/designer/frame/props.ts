import type { ReactNode } from 'react';
import type { DefinitionKind, Published, Reference } from '../publishing/definitions.ts';
import type { Source } from '../source.ts';

export interface DesignerProps {
  kind: DefinitionKind;
  /** What to start from. Undefined for a new one. */
  base: Reference | undefined;
  /** The name that a new one must have, because something already refers to it. */
  newName?: string;
  /** Why it was opened. It stands below the toolbar. */
  about?: ReactNode;
  /** Without it, there is no Back button. */
  onClose?(): void;
  onPublished(published: Published): void;
}

export interface VisualProps {
  source: Source;
  /** Puts another text in place of the whole, such as a template. */
  onReplace(text: string): void;
}

export interface TrialProps {
  text: string;
  base: Reference | undefined;
  onClose(): void;
}
