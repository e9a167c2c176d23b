import { type ComponentType, lazy, type ReactNode } from 'react';
import { lazyDialog } from '../../common/feedback/error-boundary.tsx';
import type { Translator } from '../../i18n/i18n.tsx';
import type { DefinitionKind } from '../publishing/definitions.ts';
import type { TrialProps, VisualProps } from './props.ts';

interface Kind {
  Visual: ComponentType<VisualProps>;
  /** What "Try it" opens. A policy is tried beside its stages. */
  Trial?: ComponentType<TrialProps>;
  untitled(t: Translator): string;
  textLabel(t: Translator): string;
}

/** Unlike `lazyComponent`, it leaves errors to the frame, which tries again when the text changes. */
function lazyView(load: () => Promise<(props: VisualProps) => ReactNode>): ComponentType<VisualProps> {
  return lazy(async () => ({ default: await load() }));
}

/** What the frame holds for each kind of definition. Each part loads when it is first shown. */
export const kinds: Record<DefinitionKind, Kind> = {
  workflow: {
    Visual: lazyView(async () => (await import('./workflow-view.tsx')).WorkflowView),
    Trial: lazyDialog<TrialProps>(async () => (await import('../trial/trial.tsx')).Trial),
    untitled: (t) => t('New workflow'),
    textLabel: (t) => t('Text of the workflow'),
  },
  form: {
    Visual: lazyView(async () => (await import('./stored-form.tsx')).StoredFormDesigner),
    Trial: lazyDialog(async () => (await import('./stored-form.tsx')).FormTrial),
    untitled: (t) => t('New form'),
    textLabel: (t) => t('Text of the form'),
  },
  policy: {
    Visual: lazyView(async () => (await import('../policies/policy-designer.tsx')).PolicyDesigner),
    untitled: (t) => t('New policy'),
    textLabel: (t) => t('Text of the policy'),
  },
};
