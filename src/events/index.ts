export type { RunEventType, StreamEvent, TaskEventType } from './event.ts';
export type { EventOptions, EventSinkOptions, EventSubscriber } from './options.ts';
