import { MockLanguageModelV3 } from 'ai/test';

/** A text, or calls as pairs of a tool's name and its arguments. */
type Line = string | [tool: string, input: unknown][];

/** The AI SDK's mock model. In each conversation it says these lines in order, whatever it is told, and repeats the last. */
export function mockModel(...lines: Line[]): MockLanguageModelV3 {
  return new MockLanguageModelV3({
    async doGenerate({ prompt }) {
      const turn = prompt.filter(({ role }) => role === 'assistant').length;
      const line = lines[Math.min(turn, lines.length - 1)] ?? '';
      const isText = typeof line === 'string';
      return {
        content: isText
          ? [{ type: 'text', text: line }]
          : line.map(([toolName, input], index) => ({
              type: 'tool-call',
              toolCallId: `call-${turn}-${index}`,
              toolName,
              input: JSON.stringify(input),
            })),
        finishReason: { unified: isText ? 'stop' : 'tool-calls', raw: undefined },
        usage: {
          inputTokens: { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 },
          outputTokens: { total: 0, text: 0, reasoning: 0 },
        },
        warnings: [],
      };
    },
  });
}
