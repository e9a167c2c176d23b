import { changes } from '../answers/collaboration.ts';
import { fields, me, text } from '../answers/common.ts';
import { type Operations, taskReaders } from '../operation.ts';

export const generalOperations: Operations = {
  'GET /me': { id: 'getMe', summary: "Read the caller's identity", rights: [], answers: { 200: me } },
  'GET /changes': {
    id: 'watchChanges',
    summary: 'Follow what changes for the caller',
    description:
      'Server-sent events named `changes`, whose data is JSON. The stream ends after five minutes: connect again.',
    rights: [...taskReaders, 'runs:start', 'runs:operate'],
    answers: { 200: { media: { 'text/event-stream': changes } } },
  },
  'GET /openapi.json': {
    id: 'getOpenApi',
    summary: 'Read this description as OpenAPI 3.1',
    rights: [],
    answers: { 200: fields },
  },
  'GET /docs': {
    id: 'getReference',
    summary: 'Read this description as a page',
    rights: [],
    answers: { 200: { media: { 'text/html': text } } },
  },
};
