import type { ComponentType } from 'react';
import { lazyComponent } from '../../common/feedback/error-boundary.tsx';
import type { DesignerProps } from './props.ts';

/** Designs and publishes a workflow, a form or a policy. It fills its parent's height, and loads when first shown. */
export const Designer: ComponentType<DesignerProps> = lazyComponent(
  async () => (await import('./frame.tsx')).LoadedFrame,
);
