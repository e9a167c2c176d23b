// `batonflow policies`, which manages approval policies.

import { type Command, Option } from 'commander';
import type { StagePreview } from '../../approvals/preview.ts';
import { addGroup, nameOfActor, pageOptions } from '../define-command.ts';
import { usageError } from '../exit.ts';
import {
  addCheckCommand,
  issueLines,
  parseRevision,
  parseVersion,
  type Revision,
  revisionOption,
} from './definitions.ts';

export function addPolicyCommands(program: Command): void {
  const add = addGroup(program, 'policies', 'publish and try approval policies', { system: true });

  add('list [policy]', 'list the approval policies, or the versions of one', {
    options: pageOptions(),
    run: ({ approvalPolicies, output }, name) =>
      output.list(
        (page) => (name === undefined ? approvalPolicies.list(page) : approvalPolicies.versions(name, page)),
        {
          policy: (policy) => policy.name,
          version: (policy) => policy.version,
          scope: (policy) => policy.scope,
          published: (policy) => policy.publishedAt,
          by: (policy) => nameOfActor(policy.publishedBy),
          title: (policy) => policy.title,
        },
      ),
  });

  add('get <policy> [version]', 'print the text of the version in use, or of another', {
    run: async ({ approvalPolicies, output }, name, version) =>
      output.document(await approvalPolicies.get(name, { version: parseVersion(version) })),
  });

  add<Revision>(
    'publish <file>',
    'publish a policy from a JSON or YAML file, or with - from standard input',
    {
      options: [revisionOption()],
      writes: true,
      reads: 'file',
      async run({ approvalPolicies, output, input, options }, file) {
        const stored = await approvalPolicies.publish(input as string, parseRevision(options));
        const outcome = stored.duplicate ? 'was published before' : 'is published';
        const summary = `Policy ${stored.name} v${stored.version} ${outcome} in ${stored.scope}.`;
        await output.result(stored, ...issueLines(file, stored.warnings, 'warning'), summary);
      },
    },
  );

  add('reset <policy>', "return a tenant to the system's policy", {
    writes: true,
    async run({ approvalPolicies, output }, name) {
      await approvalPolicies.reset(name);
      await output.result({ name }, `New approvals follow the system's policy ${name}.`);
    },
  });

  addCheckCommand(add, 'approvalPolicies');

  add<{ requester?: string }>('preview <policy>', 'say who would be asked, given the contextData', {
    options: [new Option('--requester <user>', 'the person who would ask')],
    reads: 'data',
    async run({ approvalPolicies, output, input, options: { requester, tenant } }, name) {
      if (tenant === undefined)
        throw usageError("A preview asks a tenant's people, so name one with --tenant.");
      const contextData = input as Record<string, unknown> | undefined;
      const preview = await approvalPolicies.preview(name, { requester, contextData });
      const none = preview.stages.some(({ applies }) => applies)
        ? []
        : ['It would be approved without a vote.'];
      await output.result(preview, ...preview.stages.map(describeStage), ...none);
    },
  });
}

function describeStage({
  name,
  when,
  applies,
  parallel,
  quorum,
  assignment,
  people,
  passedOver,
  attention,
}: StagePreview): string {
  if (!applies) return `${name}: skipped, since ${when} is false`;
  const asked =
    people.length > 0 ? people : [...assignment.users, ...assignment.roles.map((role) => `the role ${role}`)];
  const parts = [
    attention ? `needs attention. ${attention.reason}` : `${quorum} of ${asked.join(', ')}`,
    ...passedOver.map(({ userId, why }) => `not ${userId} (${why.replace('_', ' ')})`),
  ];
  return `${name}${parallel ? ' (in parallel)' : ''}: ${parts.join('; ')}`;
}
