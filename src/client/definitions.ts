import type { Transport } from './transport.ts';

export type DefinitionClients = Record<never, never>;

export function definitionClients(_transport: Transport): DefinitionClients {
  return {};
}
