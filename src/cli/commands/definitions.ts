// `batonflow forms` and `batonflow workflows`, which manage the definitions that are published at run time.

import { type Command, Option } from 'commander';
import type { DefinitionKind } from '../../documents/definition-drafts.ts';
import type { FormStatus } from '../../forms/registry/definition.ts';
import type { DocumentIssue } from '../../yaml/problems.ts';
import { type AddCommand, addGroup, keywordsOption, pageOptions } from '../define-command.ts';
import { exitCodes, usageError } from '../exit.ts';

type Draft = { draft?: boolean };
export type Revision = { revision?: string };

export function revisionOption(): Option {
  return new Option(
    '--revision <revision>',
    'refuse it if someone has published since "get --json" gave this, or with "none" if the name is taken',
  );
}

export function parseRevision({ revision }: Revision): { revision?: string | null } {
  return { revision: revision === 'none' ? null : revision };
}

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

  add<Draft & Revision>(
    'publish <file>',
    'publish a form from a JSON or YAML file, or with - from standard input',
    {
      options: [new Option('--draft', 'store it without making it the active version'), revisionOption()],
      writes: true,
      reads: 'file',
      async run({ forms, output, input, options }, file) {
        const form = await forms.publish(input as string, {
          draft: options.draft,
          ...parseRevision(options),
        });
        const outcome = form.duplicate ? 'was published before' : 'is published';
        await output.result(
          form,
          ...issueLines(file, form.warnings ?? [], 'warning'),
          `Form ${form.name} v${form.version} ${outcome} in ${form.scope}.`,
        );
      },
    },
  );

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

  add<Revision>(
    'publish <file>',
    'publish a document from a JSON or YAML file, or with - from standard input',
    {
      options: [revisionOption()],
      writes: true,
      reads: 'file',
      async run({ documents, output, input, options }, file) {
        const stored = await documents.publish(input as string, parseRevision(options));
        const outcome = stored.duplicate ? 'was published before' : 'is published';
        await output.result(
          stored,
          ...issueLines(file, stored.warnings ?? [], 'warning'),
          `Workflow ${stored.id} v${stored.version} ${outcome} in ${stored.scope}.`,
        );
      },
    },
  );

  addCheckCommand(add, 'documents');

  add('restore <workflow> <version>', "publish an earlier version's content again, as the newest", {
    writes: true,
    async run({ documents, output }, id, given) {
      const { revision } = await documents.get(id);
      const earlier = await documents.get(id, parseVersion(given));
      // The scope's own versions come first, unless it is the system and code has the id too.
      const { items } = await documents.versions(id);
      const version =
        1 +
        Math.max(
          ...items.filter(({ source }) => source === earlier.scope.split(':')[0]).map((each) => each.version),
        );
      const { setValue } = await import('../../yaml/edit.ts');
      const stored = await documents.publish(setValue(earlier.text, ['version'], version), { revision });
      await output.result(
        stored,
        `Workflow ${id} v${version} is published, with the content of v${earlier.version}. Open runs carry on.`,
      );
    },
  });

  add(
    'catalog',
    "list the operations, task types, policies, look-ups and roles that a tenant's documents can use",
    {
      async run({ documents, output, options: { tenant } }) {
        if (tenant === undefined)
          throw usageError('Each tenant has its own catalog, so name one with --tenant.');
        const catalog = await documents.catalog();
        const names = {
          Operations: catalog.operations.map(({ id, usableAs }) => `${id} (${usableAs.join(' or ')})`),
          'Task types': catalog.taskTypes.map(({ taskType }) => taskType),
          Policies: catalog.policies.map(({ name }) => name),
          'Look-ups': catalog.lookups.map(({ name }) => name),
          Roles: catalog.roles,
          Attributes: catalog.attributes,
        };
        const lines = Object.entries(names).map(([kind, list]) => `${kind}: ${list.join(', ') || 'none'}`);
        await output.result(catalog, ...lines, ...(catalog.isComplete ? [] : ['There may be more.']));
      },
    },
  );

  add('retire <workflow> [version]', 'stop new runs of one version of a document, or of all', {
    writes: true,
    async run({ documents, output }, id, given) {
      const version = parseVersion(given);
      await documents.retire(id, version);
      await output.result({ id, version }, `Workflow ${id}${version ? ` v${version}` : ''} is retired.`);
    },
  });
}

export function addDraftCommands(program: Command): void {
  const add = addGroup(
    program,
    'drafts',
    "read and discard a person's drafts of workflows, forms and policies",
  );
  const author = (): Option[] => [
    new Option('--as <user>', 'the person whose drafts they are').makeOptionMandatory(),
  ];

  add('list', 'list the drafts, the last saved first', {
    options: author(),
    run: ({ definitionDrafts, output }) =>
      output.list(async () => ({ items: await definitionDrafts.list(), nextCursor: null }), {
        kind: (draft) => draft.kind,
        name: (draft) => draft.name,
        saved: (draft) => draft.savedAt,
        title: (draft) => draft.title,
      }),
  });

  add('get <kind> <name>', "print a draft's text. Its kind is workflow, form or policy", {
    options: author(),
    async run({ definitionDrafts, output }, kind, name) {
      const draft = await definitionDrafts.get(kind as DefinitionKind, name);
      if (!draft)
        throw usageError(`There is no draft of the ${kind} "${name}". See "batonflow drafts list".`);
      await output.document(draft);
    },
  });

  add('discard <kind> <name>', 'discard a draft', {
    options: author(),
    writes: true,
    async run({ definitionDrafts, output }, kind, name) {
      await definitionDrafts.discard(kind as DefinitionKind, name);
      await output.result({ kind, name }, `No draft of the ${kind} ${name} is left.`);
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
