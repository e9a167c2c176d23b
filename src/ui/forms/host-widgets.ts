import type { RegistryWidgetsType } from '@rjsf/utils';
import { type ChangeEvent, type ComponentType, createContext, createElement } from 'react';
import type { WidgetProps } from '../embedded/options.ts';

/** A host's own widgets, by the `hostName` of their `ui:widget` name. They override ours. */
export const HostWidgets = createContext<RegistryWidgetsType>({});

/** Registers a host's widget under its own name, since ours is still needed as its fallback. */
export function hostName(widget: string): string {
  return `host:${widget}`;
}

export type Widgets = Record<string, ComponentType<WidgetProps<never>> | string>;

// A new component for the same tag would lose the focus.
const byTag = new Map<string, ComponentType<WidgetProps>>();

export function toFormWidgets(widgets: Widgets = {}): RegistryWidgetsType {
  const entries = Object.entries(widgets).map(([name, widget]) => [
    hostName(name),
    typeof widget === 'string' ? widgetOfTag(widget) : widget,
  ]);
  return Object.fromEntries(entries);
}

/** The custom element receives properties, and fires a bubbling `change` event when its `value` changes. */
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
