import { type Command, Option } from 'commander';
import type { TaskFilter } from '../../tasks/listing/list.ts';
import type { TaskSummary } from '../../tasks/task.ts';
import {
  addGroup,
  idsOption,
  keywordsOption,
  nameOfActor,
  pageOptions,
  reasonOption,
} from '../define-command.ts';

type FilterOptions = { run?: string; type?: string };
type ListOptions = Pick<TaskFilter, 'status' | 'assignee' | 'requester' | 'role' | 'search' | 'overdue'> & {
  attention?: boolean;
};
type ExportOptions = { task?: string; user?: string; from?: string; until?: string; json?: boolean };
type ReassignOptions = { toUser?: string[]; toRole?: string[]; reason?: string };

const filterOptions = (): Option[] => [
  new Option('--run <run>', 'of this run'),
  new Option('--type <type>', 'of this task type'),
];

export const personOptions = (): Option[] => [
  new Option('--as <user>', 'the person who does it').makeOptionMandatory(),
  idsOption('--role <role>', 'a role that they hold'),
];

export function addTaskCommands(program: Command): void {
  const add = addGroup(program, 'tasks', "find, answer, reassign and export people's tasks");

  add<FilterOptions & ListOptions>('list', 'list the open tasks, the most urgent first', {
    options: [
      ...filterOptions(),
      keywordsOption('--status <statuses>', 'pending, claimed, completed, canceled or expired'),
      new Option('--assignee <user>', 'held by this person, or assigned to them by name'),
      new Option('--requester <user>', "of this person's requests"),
      new Option('--role <role>', 'assigned to this role'),
      new Option('--search <words>', 'with these words in the title or the description'),
      new Option('--overdue', 'past their due date'),
      new Option('--attention', 'that no one can finish, with the reason'),
      ...pageOptions(),
    ],
    run({
      tasks,
      output,
      options: { run, type, status, assignee, requester, role, search, overdue, attention },
    }) {
      const filter = { runId: run, taskType: type, status, assignee, requester, role, search, overdue };
      return output.list(
        (page) => tasks.list({ view: attention ? 'attention' : 'all', ...filter, ...page }),
        {
          task: (task) => task.taskId,
          type: (task) => task.taskType,
          status: (task) => task.status,
          priority: (task) => task.priority,
          due: (task) => task.dueDate,
          with: ({ completedBy, claimedBy, assignment: { users, roles } }) =>
            completedBy ?? claimedBy ?? [...users, ...roles.map((name) => `role ${name}`)].join(', '),
          title: (task) => task.title,
          ...(attention && { reason: (task: TaskSummary) => task.attention?.reason }),
        },
      );
    },
  });

  add('get <task>', 'show a task, with its form and its answers', {
    run: async ({ tasks, output }, taskId) => output.fields(await tasks.get(taskId)),
  });

  add('history <task>', 'list what has happened to a task', {
    options: pageOptions(200),
    run: ({ tasks, output }, taskId) =>
      output.list((page) => tasks.history(taskId, page), {
        entry: (entry) => entry.historyId,
        at: (entry) => entry.at,
        action: (entry) => entry.action,
        status: (entry) => entry.toStatus,
        by: (entry) => nameOfActor(entry.actor),
        details: ({ details }) => details.reason ?? details.text ?? details.formData ?? details.after,
      }),
  });

  add<FilterOptions & ExportOptions>('export', 'print the audit trail as CSV', {
    options: [
      ...filterOptions(),
      new Option('--task <task>', 'of this task'),
      new Option('--user <user>', 'what this person did'),
      new Option('--from <instant>', 'from this instant on, such as 2030-01-01T00:00:00Z'),
      new Option('--until <instant>', 'before this instant'),
    ],
    async run({ tasks, output, options: { run, type, task, user, from, until, json } }) {
      const filter = { runId: run, taskType: type, taskId: task, userId: user, from, until };
      await output.stream(await tasks.exportAudit({ ...filter, format: json ? 'json' : 'csv' }));
    },
  });

  add<{ as: string }>('claim <task>', 'claim a task as a person', {
    options: personOptions(),
    writes: true,
    async run({ tasks, output, options }, taskId) {
      await tasks.claim(taskId);
      await output.result({ taskId }, `Task ${taskId} is claimed by ${options.as}.`);
    },
  });

  add<{ idempotencyKey?: string }>('complete <task>', "answer a task's form as a person", {
    options: [...personOptions(), new Option('--idempotency-key <key>', 'a repeat returns the first answer')],
    writes: true,
    reads: 'data',
    async run({ tasks, output, input = {}, options: { idempotencyKey } }, taskId) {
      const done = await tasks.complete(taskId, input, { idempotencyKey });
      await output.result(done, `The answer is recorded as ${done.outcome}, and the task is ${done.status}.`);
    },
  });

  add<{ reason: string }>('send-back <task>', "ask a task's requester for more, as a person", {
    options: [
      ...personOptions(),
      new Option('--reason <text>', 'what they are asked for').makeOptionMandatory(),
    ],
    writes: true,
    async run({ tasks, output, options: { reason } }, taskId) {
      await tasks.sendBack(taskId, { reason });
      await output.result({ taskId }, `Task ${taskId} is sent back to its requester.`);
    },
  });

  add<{ text: string }>('reply <task>', 'reply to a send-back, as the requester', {
    options: [...personOptions(), new Option('--text <text>', 'the reply').makeOptionMandatory()],
    writes: true,
    async run({ tasks, output, options: { text } }, taskId) {
      await tasks.reply(taskId, { text });
      await output.result({ taskId }, `The reply is recorded, and task ${taskId} goes on.`);
    },
  });

  add<ReassignOptions>('reassign <task>', "replace a task's assignees", {
    options: [
      idsOption('--to-user <user>', 'a person'),
      idsOption('--to-role <role>', 'a role'),
      reasonOption(),
    ],
    writes: true,
    async run({ tasks, output, options: { toUser, toRole, reason } }, taskId) {
      await tasks.reassign(taskId, { users: toUser, roles: toRole }, { reason });
      await output.result({ taskId }, `Task ${taskId} is reassigned.`);
    },
  });

  add('recheck <task>', 'ask the directory again who can answer a task', {
    writes: true,
    async run({ tasks, output }, taskId) {
      const result = await tasks.recheck(taskId);
      const standing = result.needsAttention ? 'needs attention' : 'has someone who can answer it';
      await output.result(result, `Task ${taskId} ${standing}.`);
    },
  });

  add<{ reason?: string }>('cancel <task>', 'cancel a task', {
    options: [reasonOption()],
    writes: true,
    async run({ tasks, output, options: { reason } }, taskId) {
      await tasks.cancel(taskId, { reason });
      await output.result({ taskId }, `Task ${taskId} is canceled.`);
    },
  });
}
