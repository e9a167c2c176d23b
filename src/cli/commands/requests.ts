import { type Command, Option } from 'commander';
import type { RequestFilter } from '../../requests/list.ts';
import type { CurrentStage } from '../../requests/request.ts';
import { addGroup, keywordsOption, pageOptions } from '../define-command.ts';
import { personOptions } from './tasks.ts';

type ListOptions = Pick<RequestFilter, 'status' | 'open' | 'workflow' | 'search'>;

export function addRequestCommands(program: Command): void {
  const add = addGroup(program, 'requests', "see a person's requests as they do");

  add<ListOptions>('list', "list a person's requests, the newest first", {
    options: [
      ...personOptions(),
      keywordsOption('--status <statuses>', 'such as needs_reply, waiting, approved or rejected'),
      new Option('--open', 'whose runs have not ended'),
      new Option('--workflow <workflow>', 'of this workflow'),
      new Option('--search <words>', 'with these words in the title, the key or the attributes'),
      ...pageOptions(),
    ],
    run: ({ requests, output, options: { status, open, workflow, search } }) =>
      output.list((page) => requests.list({ status, open, workflow, search, ...page }), {
        run: (request) => request.runId,
        workflow: (request) => request.workflow,
        status: (request) => request.status,
        sent: (request) => request.createdAt,
        with: (request) => request.current.flatMap(namesOf).join(', '),
        title: (request) => request.title,
      }),
  });

  add('get <run>', 'show a request, with its stages, votes, questions and replies', {
    options: personOptions(),
    run: async ({ requests, output }, runId) => output.fields(await requests.get(runId)),
  });
}

function namesOf({ with: holders }: CurrentStage): string[] {
  if (!holders) return ['needs attention'];
  const { users, roles, requesterManager } = holders;
  return [...users, ...roles.map((role) => `role:${role}`), ...(requesterManager ? ['the manager'] : [])];
}
