export { type SignedTokens, type SignedTokensOptions, signedTokens } from './auth/signed-tokens.ts';
export type { CorsOptions } from './cors.ts';
export { createHandler, type HandlerOptions } from './handler.ts';
export { createMonitoringHandler } from './monitoring-handler.ts';
export { type HttpDestinationOptions, httpDestination } from './webhooks/destination.ts';
export { type WebhookHandlerOptions, webhookHandler } from './webhooks/handler.ts';
