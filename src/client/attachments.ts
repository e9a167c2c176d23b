import type { Transport } from './transport.ts';

export type AttachmentsClient = Record<never, never>;

export function attachmentsClient(_transport: Transport): AttachmentsClient {
  return {};
}
