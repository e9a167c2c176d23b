export { createHandler, type HandlerOptions } from './handler.ts';
export { type HttpDestinationOptions, httpDestination } from './webhooks/destination.ts';
export { type WebhookHandlerOptions, webhookHandler } from './webhooks/handler.ts';
