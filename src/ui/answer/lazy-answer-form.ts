import type { ComponentProps } from 'react';
import { type LazyComponent, lazyComponent } from '../common/feedback/error-boundary.tsx';
import type { AnswerForm } from './answer-form.tsx';

export const LazyAnswerForm: LazyComponent<ComponentProps<typeof AnswerForm>> = lazyComponent(
  async () => (await import('./answer-form.tsx')).AnswerForm,
);
