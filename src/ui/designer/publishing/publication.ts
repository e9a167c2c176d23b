import { createContext } from 'react';
import type { DefinitionKind } from './definitions.ts';

/** Is told of each version that the person puts into use. A host's page listens. */
export const PublicationListener = createContext<
  (publication: { kind: DefinitionKind; name: string; version: number }) => void
>(() => {});
