import { z } from 'zod';

export type AttachmentOptions = Record<never, never>;

export const attachmentOptionsSchema = z.strictObject({});

export type AttachmentSettings = z.output<typeof attachmentOptionsSchema>;
