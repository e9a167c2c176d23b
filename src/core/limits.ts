export const limits = {
  maxPayloadBytes: 1024 * 1024,
  maxPayloadDepth: 64,
  maxIdLength: 255,
  maxTextLength: 10_000,
  maxHistoryEvents: 50_000,
  maxHistoryBytes: 128 * 1024 * 1024,
  maxBytesPerTurn: 64 * 1024 * 1024,
  maxPageSize: 200,
  maxCallsUnderWay: 20_000,
  maxBytesUnderWay: 48 * 1024 * 1024,
} as const;

/** How long the engine waits for users' code. The project's own tests shorten these. */
export const timeBudgets = {
  schemaMs: 10_000,
  recorderMs: 5000,
  directoryMs: 10_000,
  lookupMs: 5000,
  hookMs: 5000,
  /** For a workflow's function, between two of its waits. */
  turnMs: 10_000,
  /** After a background job has made no progress for this long, the worker is not ready. */
  stuckMs: 30_000,
};
