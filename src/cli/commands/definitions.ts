// `batonflow forms` and `batonflow workflows`, which manage the definitions that are published at run time.

import { type Command, Option } from 'commander';
import type { FormStatus } from '../../forms/registry/definition.ts';
import type { DocumentIssue } from '../../yaml/problems.ts';
import { type AddCommand, addGroup, keywordsOption, pageOptions } from '../define-command.ts';
import { exitCodes, usageError } from '../exit.ts';

type Draft = { draft?: boolean };

export function addFormCommands(program: Command): void {
  const add = addGroup(program, 'forms', 'publish and manage forms', { system: true });

  add<{ status?: FormStatus[]; search?: string }>('list', 'list forms', {
    options: [
      keywordsOption('--status <statuses>', 'draft, active or archived'),
      new Option('--search <words>', 'with these words in the name, the title or the description'),
      ...pageOptions(),
    ],
    run: ({ forms, output, options: { status, search } }) =>
      output.list((page) => forms.list({ status, search, ...page }), {
        form: (form) => form.name,
        scope: (form) => form.scope,
        status: (form) => form.status,
        active: (form) => form.activeVersion,
        latest: (form) => form.latestVersion,
        title: (form) => form.title,
      }),
  });

  add('get <form> [version]', "show a form's active version, or another", {
    run: async ({ forms, output }, name, version) =>
      output.fields(await forms.get(name, { version: parseVersion(version) })),
  });

  add<Draft>('publish <file>', 'publish a form from a JSON or YAML file, or with - from standard input', {
    options: [new Option('--draft', 'store it without making it the active version')],
    writes: true,
    reads: 'file',
    async run({ forms, output, input, options: { draft } }) {
      const form = await forms.publish(input as string, { draft });
      const outcome = form.duplicate ? 'was published before' : 'is published';
      await output.result(form, `Form ${form.name} v${form.version} ${outcome} in ${form.scope}.`);
    },
  });

  addCheckCommand(add, 'forms');

  add('activate <form> [version]', 'make new tasks use this version, or the newest', {
    writes: true,
    async run({ forms, output }, name, version) {
      await forms.activate(name, parseVersion(version));
      await output.result({ name }, `Form ${name} is active.`);
    },
  });

  add('archive <form>', 'stop new tasks from using a form', {
    writes: true,
    async run({ forms, output }, name) {
      await forms.archive(name);
      await output.result({ name }, `Form ${name} is archived.`);
    },
  });
}

export function addWorkflowCommands(program: Command): void {
  const add = addGroup(program, 'workflows', 'publish and manage workflow documents', { system: true });

  add('list [workflow]', 'list the workflows, in code or as documents, or the versions of one', {
    options: pageOptions(),
    run: ({ documents, output }, id) =>
      output.list((page) => (id === undefined ? documents.workflows(page) : documents.versions(id, page)), {
        workflow: (workflow) => workflow.id,
        version: (workflow) => workflow.version,
        source: (workflow) => workflow.source,
        published: (workflow) => workflow.publishedAt,
        retired: (workflow) => workflow.retiredAt,
        title: (workflow) => workflow.title,
      }),
  });

  add('get <workflow> [version]', "print a document's text: the tenant's own, or else the system's", {
    async run({ documents, output }, id, version) {
      const found = await documents.get(id, parseVersion(version)).catch((error) => {
        if (error.code !== 'workflow_not_found') throw error;
        return documents
          .get(id, parseVersion(version), { scope: 'system' })
          .catch(() => Promise.reject(error));
      });
      await output.document(found);
    },
  });

  add('publish <file>', 'publish a document from a JSON or YAML file, or with - from standard input', {
    writes: true,
    reads: 'file',
    async run({ documents, output, input }) {
      const stored = await documents.publish(input as string);
      const outcome = stored.duplicate ? 'was published before' : 'is published';
      await output.result(stored, `Workflow ${stored.id} v${stored.version} ${outcome} in ${stored.scope}.`);
    },
  });

  addCheckCommand(add, 'documents');

  add('retire <workflow> [version]', 'stop new runs of one version of a document, or of all', {
    writes: true,
    async run({ documents, output }, id, given) {
      const version = parseVersion(given);
      await documents.retire(id, version);
      await output.result({ id, version }, `Workflow ${id}${version ? ` v${version}` : ''} is retired.`);
    },
  });
}

export function addCheckCommand(add: AddCommand, api: 'forms' | 'documents' | 'approvalPolicies'): void {
  add('check <file>', 'list the errors that publish would report, storing nothing', {
    reads: 'file',
    async run(context, file) {
      const checked = await context[api].check(context.input as string);
      const { issues, warnings }: { issues: DocumentIssue[]; warnings?: DocumentIssue[] } = checked;
      const lines = issues.length > 0 ? issueLines(file, issues) : ['It can be published.'];
      await context.output.result(
        { issues, warnings },
        ...issueLines(file, warnings ?? [], 'warning'),
        ...lines,
      );
      return issues.length > 0 ? exitCodes.failed : exitCodes.done;
    },
  });
}

/** In the format of compilers, so that an editor can jump to each. */
export function issueLines(file: string, issues: readonly DocumentIssue[], kind?: 'warning'): string[] {
  return issues.map(({ path, message, line, column }) =>
    [line === undefined ? file : `${file}:${line}:${column}`, kind, path, message].filter(Boolean).join(': '),
  );
}

export function parseVersion(text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  if (/^v?[1-9]\d{0,8}$/i.test(text.trim())) return Number(text.replace(/v/i, ''));
  throw usageError(`A version is a whole number from 1, which "${text}" is not.`);
}
