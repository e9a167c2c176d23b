import type { WidgetProps } from '@rjsf/utils';
import type { Markdown as RealMarkdown } from 'markdown-to-jsx/react';
import type { RE2JS as RealRE2JS } from 're2js';
import { type ComponentType, createElement } from 'react';
import type * as RealPickers from '../widgets/picker-widgets.ts';

// In the inbox's own page, this module takes the place of what few forms need: see build/late-libraries.ts.

/** @public */
export let RE2JS: typeof RealRE2JS;

export let Markdown: typeof RealMarkdown;

export function providePatterns(library: typeof RealRE2JS): void {
  RE2JS = library;
}

export function provideMarkdown(library: typeof RealMarkdown): void {
  Markdown = library;
}

let pickers: typeof RealPickers;

function picker(name: keyof typeof RealPickers): ComponentType<WidgetProps> {
  return (props) => createElement(pickers[name], props);
}

/** @public */
export const FileWidget: ComponentType<WidgetProps> = picker('FileWidget');
/** @public */
export const LookupWidget: ComponentType<WidgetProps> = picker('LookupWidget');
/** @public */
export const PersonWidget: ComponentType<WidgetProps> = picker('PersonWidget');

export function providePickers(widgets: typeof RealPickers): void {
  pickers = widgets;
}
