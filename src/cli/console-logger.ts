import { inspect } from 'node:util';
import { toErrorRecord } from '../core/error-record.ts';
import type { Logger, LogLevel } from '../core/logger.ts';

function line(level: LogLevel): Logger[LogLevel] {
  return (fields, message) => {
    const shown = 'err' in fields ? { ...fields, err: toErrorRecord(fields.err) } : fields;
    // Quoted, so that a user's text can neither start a line of its own nor steer the terminal.
    const text = inspect(message, { breakLength: Number.POSITIVE_INFINITY }).slice(1, -1);
    const facts = inspect(shown, { breakLength: Number.POSITIVE_INFINITY, depth: 4, compact: true });
    console.error(`${new Date().toTimeString().slice(0, 8)} ${level.padEnd(5)} ${text} ${facts}`);
  };
}

/** One readable line per entry, for a terminal. */
export const consoleLogger: Logger = {
  debug: line('debug'),
  info: line('info'),
  warn: line('warn'),
  error: line('error'),
};
