import { getDefaultRegistry } from '@rjsf/core';
import {
  type ErrorSchema,
  type FieldProps,
  getSchemaType,
  getUiOptions,
  type Registry,
  type RJSFSchema,
  resolveUiSchema,
  type UiSchema,
  type Widget,
} from '@rjsf/utils';
import { type ComponentType, type ReactNode, use, useId, useState } from 'react';
import { rowIdKey, withoutRowIds } from '../../../forms/drafts/rows.ts';
import { displayWidgets } from '../../../forms/locks.ts';
import { ErrorBoundary } from '../../common/feedback/error-boundary.tsx';
import { BackendContext } from '../../common/values/form-backend.ts';
import { humanize } from '../../i18n/formats.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { FieldContext, type FieldLayout, useForm, useWidgetStatus } from '../contexts.ts';
import { HostWidgets, hostName } from '../host-widgets.ts';
import { fieldAt, lookupOf, takesNull } from '../model/fields.ts';
import { keyOf, listKeyOf, withoutValue } from '../model/paths.ts';

const SchemaField = getDefaultRegistry().fields.SchemaField as ComponentType<FieldProps>;

/** Wraps each of RJSF's fields, and decides whether it is rendered, with which widget and with which errors. */
export function FieldWrapper(props: FieldProps): ReactNode {
  const { fieldPathId, registry, name } = props;
  const { t } = useI18n();
  const { form, hidden, isRendered, errors: allErrors, placeOf } = useForm();
  const hostWidgets = use(HostWidgets);
  const [hasFailed, setHasFailed] = useState(false);
  const isHostWidget = (widget: string): boolean => !hasFailed && hostName(widget) in hostWidgets;
  const backend = use(BackendContext);
  const outer = use(FieldContext);
  const textId = useId();
  const { path } = fieldPathId;
  const key = keyOf(path);
  if (!isRendered(key) || path.at(-1) === rowIdKey) return null;

  // RJSF picks a branch by the data that it is given, and a hidden value must not count.
  const formData = outer ? props.formData : hidden.reduce(withoutValue, props.formData);
  const schema = registry.schemaUtils.retrieveSchema(props.schema, formData);
  const given = resolveUiSchema(props.schema, props.uiSchema, registry);
  const { widget: requested, order, title: uiTitle } = getUiOptions(given);
  const isHosts = typeof requested === 'string' && isHostWidget(requested);
  const described = fieldAt(form, path);
  // A task that can no longer be answered still shows the labels that it knows.
  const looksUp = !!lookupOf(described) && (!!backend.lookup || !!props.disabled);
  const widget = isHosts ? requested : widgetFor(schema, String(requested), looksUp, registry);
  const layout = isHosts ? 'input' : layoutFor(schema, widget);

  const last = path.at(-1);
  const ownTitle = uiTitle ?? props.schema.title ?? schema.title;
  let title = ownTitle ?? (last === undefined ? '' : humanize(name));
  const isInTuple = typeof last === 'number' && last < fieldAt(form, path.slice(0, -1)).tupleLength;
  if (typeof last === 'number' && !(isInTuple && ownTitle))
    title = t('{title} {number}', { title: ownTitle ?? t('Item'), number: last + 1 });
  // An alternative has the same path as its parent field, which already shows the title.
  if (outer?.key === key && !widget) title = '';
  if (layout === 'display') title = ownTitle ?? '';

  const { 'ui:widget': _requested, ...uiSchema }: UiSchema = given;
  const { widget: _option, ...options } = given['ui:options'] ?? {};
  uiSchema['ui:options'] = options;
  if (widget) uiSchema['ui:widget'] = isHostWidget(widget) ? hostName(widget) : widget;
  // Without the wildcard, RJSF renders an error in place of the section.
  if (Array.isArray(order) && !order.includes('*')) uiSchema['ui:order'] = [...order, '*'];
  const type = getSchemaType(schema);
  const isUntyped = !type || type === 'object' || type === 'null';
  if (widget && (displayWidgets.includes(widget) || widget === 'lookup' || (isHosts && isUntyped)))
    uiSchema['ui:field'] = 'WidgetField';
  else if (widget === 'select' && isUntyped) uiSchema['ui:field'] = 'StringField';

  // A list that is one widget has no fields for its items, so it shows their errors.
  const ownErrors =
    widget && type === 'array'
      ? [
          ...new Set(
            [...allErrors].flatMap(([at, messages]) => (listKeyOf(at) === key || at === key ? messages : [])),
          ),
        ]
      : allErrors.get(key);
  const errors = layout === 'alternatives' ? [] : (ownErrors ?? []);
  const trail = !outer || outer.path.length === 0 ? [] : [...outer.trail, outer.title].filter(Boolean);
  const isNullable =
    props.required &&
    widget !== 'checkbox' &&
    widget !== 'hidden' &&
    layout !== 'display' &&
    !!widget &&
    takesNull(described);
  const field = (
    <FieldContext value={{ path, place: placeOf(path), key, title, trail, layout, errors, textId }}>
      {isNullable && <NullField {...props} />}
      <SchemaField
        {...props}
        required={props.required && !isNullable}
        formData={widget ? withoutRowIds(formData) : formData}
        uiSchema={uiSchema}
        errorSchema={(errors.length > 0 ? { __errors: errors } : {}) as ErrorSchema}
      />
    </FieldContext>
  );
  if (!widget || !isHostWidget(widget)) return field;
  // If the host's widget throws, ours replaces it.
  return (
    <ErrorBoundary fallback={null} onError={() => setHasFailed(true)}>
      {field}
    </ErrorBoundary>
  );
}

/** Renders a widget for a type that RJSF has no widgets for. */
export function WidgetField({ formData, fieldPathId, onChange, ...props }: FieldProps): ReactNode {
  const { widget, ...options } = getUiOptions(props.uiSchema);
  const Component = props.registry.widgets[widget as string] as Widget;
  useWidgetStatus({ implied: props.required && props.schema.type === 'null' ? null : undefined });
  return (
    <Component
      {...props}
      id={fieldPathId.$id}
      label={props.schema.title ?? props.name}
      options={options}
      value={formData}
      onChange={(value) => onChange(value, fieldPathId.path)}
    />
  );
}

/** RJSF's own NullField would count as an edit by the user. */
export function NullField({ required }: FieldProps): ReactNode {
  useWidgetStatus({ implied: required ? null : undefined });
  return null;
}

const numberWidgets = ['money', 'range'];
const textWidgets = [
  'textarea',
  'password',
  'color',
  'email',
  'uri',
  'person',
  'money',
  'date',
  'time',
  'date-time',
];
const aliases = new Map([
  ['datetime', 'date-time'],
  ['alt-datetime', 'date-time'],
  ['alt-date', 'date'],
  ['url', 'uri'],
]);
const layouts = new Map<string, FieldLayout>([
  ['checkbox', 'checkbox'],
  ['radio', 'choices'],
  ['checkboxes', 'choices'],
  ['file', 'choices'],
  ['person', 'own'],
  ...displayWidgets.map((name) => [name, 'display'] as const),
]);

const isFile = ({ format }: RJSFSchema): boolean => format === 'attachment' || format === 'data-url';

/** Returns the requested widget if it suits the field, or else the default. A section or a list has none. */
function widgetFor(
  schema: RJSFSchema,
  requested: string,
  looksUp: boolean,
  { schemaUtils }: Registry,
): string | undefined {
  if (requested === 'hidden' || displayWidgets.includes(requested)) return requested;
  if (looksUp) return 'lookup';
  const type = [getSchemaType(schema)].flat()[0];
  if (type === 'array') {
    if (schemaUtils.isMultiSelect(schema)) return 'checkboxes';
    const { items } = schema;
    const isOfFiles =
      typeof items === 'object' && !Array.isArray(items) && isFile(schemaUtils.retrieveSchema(items));
    return isOfFiles ? 'file' : undefined;
  }
  if (type === 'boolean') return requested === 'radio' || requested === 'select' ? requested : 'checkbox';
  if (schemaUtils.isSelect(schema)) return requested === 'radio' ? requested : 'select';
  if (schema.oneOf || schema.anyOf) return undefined;
  if (type === 'number' || type === 'integer')
    return numberWidgets.includes(requested) ? requested : 'number';
  if (type !== 'string') return undefined;
  if (isFile(schema) || requested === 'file') return 'file';
  const names = [requested, schema.format ?? ''].map((name) => aliases.get(name) ?? name);
  return names.find((name) => textWidgets.includes(name)) ?? 'text';
}

function layoutFor(schema: RJSFSchema, widget: string | undefined): FieldLayout {
  if (widget) return layouts.get(widget) ?? 'input';
  return schema.oneOf || schema.anyOf ? 'alternatives' : 'section';
}
