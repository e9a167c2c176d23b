export type LogLevel = 'debug' | 'info' | 'warn' | 'error';

/** The part of a pino logger that Batonflow uses. */
export type Logger = Record<LogLevel, (fields: object, message: string) => void>;
