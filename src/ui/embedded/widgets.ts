import type { RegistryWidgetsType } from '@rjsf/utils';
import { type ChangeEvent, type ComponentType, createElement } from 'react';
import type { WidgetProps } from './options.ts';

export type Widgets = Record<string, ComponentType<WidgetProps<never>> | string>;

// A new component for the same tag would lose the focus.
const byTag = new Map<string, ComponentType<WidgetProps>>();

export function toFormWidgets(widgets: Widgets = {}): RegistryWidgetsType {
  const entries = Object.entries(widgets).map(([name, widget]) => [
    name,
    typeof widget === 'string' ? widgetOfTag(widget) : widget,
  ]);
  return Object.fromEntries(entries);
}

/** The custom element gets properties, and says with a bubbling `change` event that its `value` is new. */
function widgetOfTag(tag: string): ComponentType<WidgetProps> {
  const widget: ComponentType<WidgetProps> =
    byTag.get(tag) ??
    (({ id, label, value, required, disabled, readonly, onChange }) =>
      createElement(tag, {
        id,
        label,
        value,
        required,
        disabled: disabled || readonly,
        onChange: ({ currentTarget }: ChangeEvent<HTMLInputElement>) => onChange(currentTarget.value),
      }));
  byTag.set(tag, widget);
  return widget;
}
