import type { Command } from 'commander';
import { printIssues } from './issues.ts';
import { addVerb, pageOptions, versionOf } from './verb.ts';

export function addWorkflows(program: Command): void {
  const noun = program.command('workflows').description('publish and manage workflow documents');

  addVerb(noun, {
    usage: 'list [workflow]',
    description: 'list the workflows, in code or as documents, or the versions of one',
    system: true,
    options: pageOptions(),
    perform: ({ documents, output }, id) =>
      output.list((page) => (id === undefined ? documents.workflows(page) : documents.versions(id, page)), {
        workflow: (workflow) => workflow.id,
        version: (workflow) => workflow.version,
        source: (workflow) => workflow.source,
        published: (workflow) => workflow.publishedAt,
        retired: (workflow) => workflow.retiredAt,
        title: (workflow) => workflow.title,
      }),
  });

  addVerb(noun, {
    usage: 'get <workflow> [version]',
    description: "print a document's text: the tenant's own, or else the system's",
    system: true,
    async perform({ documents, output }, id, version) {
      const found = await documents.get(id, versionOf(version)).catch((error) => {
        if (error.code !== 'workflow_not_found') throw error;
        return documents.get(id, versionOf(version), { scope: 'system' }).catch(() => Promise.reject(error));
      });
      await output.document(found);
    },
  });

  addVerb(noun, {
    usage: 'publish <file>',
    description: 'publish a document from a JSON or YAML file, or with - from standard input',
    system: true,
    writes: true,
    reads: 'file',
    async perform({ documents, output, input }) {
      const document = await documents.publish(input as string);
      const outcome = document.duplicate ? 'had been published before' : 'is published';
      await output.result(
        document,
        `Workflow ${document.id} v${document.version} ${outcome} in ${document.scope}.`,
      );
    },
  });

  addVerb(noun, {
    usage: 'check <file>',
    description: 'list what publish would object to, storing nothing',
    system: true,
    reads: 'file',
    perform: async ({ documents, output, input }, file) =>
      printIssues(output, file, (await documents.check(input as string)).issues),
  });

  addVerb(noun, {
    usage: 'retire <workflow> [version]',
    description: 'stop new runs of one version of a document, or of all',
    system: true,
    writes: true,
    async perform({ documents, output }, id, given) {
      const version = versionOf(given);
      await documents.retire(id, version);
      await output.result({ id, version }, `Workflow ${id}${version ? ` v${version}` : ''} is retired.`);
    },
  });
}
