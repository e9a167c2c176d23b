import { generateText, type LanguageModel, type ModelMessage } from 'ai';
import { defineService, type Service } from 'batonflow';
import { tools } from './shop.ts';

export interface ToolCall {
  toolCallId: string;
  toolName: string;
  input: unknown;
}

export interface Turn {
  /** The model's message, and the SDK's answers to calls of unknown tools or with invalid arguments. */
  messages: ModelMessage[];
  /** The other calls. */
  toolCalls: ToolCall[];
  /** Set once the model calls no more tools. */
  answer?: string;
}

/** One call of the model is one step, so a run that is resumed neither pays for it again nor gets another answer. */
export function modelService(model: LanguageModel): Service {
  return defineService('model', {
    respond: {
      timeout: '2 minutes',
      // For all runs and workers together. Calls beyond it wait their turn.
      rateLimit: { limit: 50, per: '1 minute' },
      async handle(messages: ModelMessage[], { signal }): Promise<Turn> {
        const { response, toolCalls, text } = await generateText({
          model,
          system: "You help a shop's support staff. Look an order up before you refund it.",
          messages,
          tools,
          maxOutputTokens: 2000,
          // The engine retries, and its attempts survive a restart.
          maxRetries: 0,
          abortSignal: signal,
        });
        return {
          messages: response.messages,
          toolCalls: toolCalls
            .filter(({ invalid }) => !invalid)
            .map(({ toolCallId, toolName, input }) => ({ toolCallId, toolName, input })),
          answer: toolCalls.length === 0 ? text : undefined,
        };
      },
    },
  });
}
