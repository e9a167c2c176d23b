import type { JSONValue, ModelMessage, ToolResultPart } from 'ai';
import { call, defineWorkflow } from 'batonflow';
import { z } from 'zod';
import type { ToolCall, Turn } from './model.ts';
import { approvalTitles, shop, type ToolName, tools } from './shop.ts';

const maxTurns = 10;

const approvalForm = {
  jsonSchema: z.object({
    approved: z.boolean(),
    reason: z.string().max(1000).optional().meta({ title: 'If you reject it, tell the assistant why' }),
  }),
  uiSchema: { reason: { 'ui:widget': 'textarea', 'ui:reason': true } },
};

export const agent = defineWorkflow({
  id: 'agent',
  version: 1,
  title: 'Ask the assistant',
  startableBy: { roles: ['support'] },
  showResult: true,
  input: z.object({ request: z.string().trim().min(1).max(2000).meta({ title: 'What should it do?' }) }),
  inputForm: { request: { 'ui:widget': 'textarea' } },
  actions: {
    respond: call<ModelMessage[], Turn>('model.respond'),
    findOrder: call(shop.findOrder, { retry: { maxAttempts: 3 } }),
    // A refund that got no answer may have been paid. That is for an operator, or the model would ask for another.
    refund: call(shop.refund, { onExhausted: 'stall' }),
  },
  async run({ actions, input: { request } }) {
    async function useTool({ toolName, input }: ToolCall): Promise<ToolResultPart['output']> {
      // The SDK lets through a name that every object has, such as "constructor".
      if (!Object.hasOwn(tools, toolName))
        return { type: 'error-text', value: `There is no tool ${toolName}.` };
      const name = toolName as ToolName;
      const title = approvalTitles[name];
      if (title) {
        const { outcome, data } = await actions.askPerson({
          title,
          assignTo: { roles: ['supervisor'] },
          // The person sees the very arguments that the tool will get, as plain text.
          contextData: { proposal: input, request },
          form: approvalForm,
          dueDate: '1 day',
          expireAfter: '2 days',
        });
        if (outcome !== 'approved') {
          const reason = data ? data.reason || 'A person rejected it.' : 'No one approved it.';
          return { type: 'execution-denied', reason };
        }
      }
      try {
        // The SDK has validated the input against this tool's schema, and the operation does so again.
        return { type: 'json', value: (await actions[name](input as never)) as JSONValue };
      } catch (error) {
        const { code, cause } = Object(error);
        if (code !== 'action_failed') throw error;
        return { type: 'error-text', value: cause.message };
      }
    }

    const messages: ModelMessage[] = [{ role: 'user', content: request }];
    for (let turn = 0; turn < maxTurns; turn++) {
      const { messages: added, toolCalls, answer } = await actions.respond(messages);
      if (answer !== undefined) return { finished: true, answer };
      const results = await Promise.all(
        toolCalls.map(async (toolCall): Promise<ToolResultPart> => {
          const { toolCallId, toolName } = toolCall;
          return { type: 'tool-result', toolCallId, toolName, output: await useTool(toolCall) };
        }),
      );
      messages.push(...added, { role: 'tool', content: results });
    }
    return { finished: false, answer: `The assistant was stopped after ${maxTurns} turns.` };
  },
});
