import type { FieldTemplateProps } from '@rjsf/utils';
import { type ComponentType, type Context, createContext, type ReactNode, useContext } from 'react';
import type { Path } from '../../forms/form.ts';

/** The fields that the form's conditions hide for what has been typed, each by its `pathKey`. */
export const HiddenFields: Context<ReadonlySet<string>> = createContext<ReadonlySet<string>>(new Set());

export function pathKey(path: Path): string {
  return JSON.stringify(path.map(String));
}

/** By path and not through the uiSchema, since each row of a list has its own answers. */
export function unlessHidden(Template: ComponentType<FieldTemplateProps>): ComponentType<FieldTemplateProps> {
  return function DisplayedField(props: FieldTemplateProps): ReactNode {
    return useContext(HiddenFields).has(pathKey(props.fieldPathId.path)) ? null : <Template {...props} />;
  };
}
