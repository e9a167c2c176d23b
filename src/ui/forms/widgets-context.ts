import type { RegistryWidgetsType } from '@rjsf/utils';
import { createContext } from 'react';

/** A host's own widgets, by the name that `ui:widget` gives. They win over ours. */
export const HostWidgets = createContext<RegistryWidgetsType>({});
