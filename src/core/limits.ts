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
  maxBytesUnderWay: 256 * 1024 * 1024,
} as const;
