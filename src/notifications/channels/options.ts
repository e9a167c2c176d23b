import { z } from 'zod';

export type ChannelOptions = Record<never, never>;

export const channelOptionsSchema = z.strictObject({});

export type ChannelSettings = z.output<typeof channelOptionsSchema>;
