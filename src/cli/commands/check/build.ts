import { LRUCache } from 'lru-cache';
import { allAtOnce } from '../../../core/async.ts';
import { BatonflowError } from '../../../core/errors.ts';
import { limits } from '../../../core/limits.ts';
import { Vault } from '../../../database/encryption/vault.ts';
import { compileDocument } from '../../../documents/compile.ts';
import { type Composition, compose, refuseEarlyUse } from '../../../engine/compose.ts';
import type { Settings } from '../../../engine/options.ts';
import { sinkTarget } from '../../../events/subscriptions.ts';
import { channelTarget } from '../../../notifications/channels/batches.ts';
import { channelsOf } from '../../../notifications/channels/options.ts';
import { idsOf } from '../../../services/operations.ts';
import { describeWorkflow, type Workflow } from '../../../workflow/define-workflow.ts';
import type { Program } from '../../../workflow/program.ts';
import type { RecordedRun } from './source.ts';

/** The code that is about to be deployed, validated as an engine would, but with no database. */
export interface Build
  extends Pick<Composition, 'taskDefinitions' | 'approvalPolicies' | 'forms' | 'inputForms'> {
  vault: Vault;
  /** The oldest version first. */
  workflows: Workflow[];
  /** The outbox targets that its workers would deliver. */
  targets: Set<string>;
  /** The operations and task types that it has, as documents require them. */
  capabilities: Set<string>;
  /** The types of file that a form may hold. */
  fileTypes: Settings['attachments']['accept'];
  /** Throws if a worker with this code would not execute the run. */
  programOf(run: RecordedRun): Program;
}

export async function composeBuild(settings: Settings): Promise<Build> {
  const composition = await compose(settings, refuseEarlyUse);
  const { programs, operations, taskDefinitions, compositionCheck } = composition;
  const capabilities = new Set(compositionCheck.capabilities);
  const documents = new LRUCache<string, Program>({
    maxSize: 16 * limits.maxPayloadBytes,
    sizeCalculation: (_program, key) => key.length,
  });

  function programOf({ source, workflow: id, version, document, requires }: RecordedRun): Program {
    const name = describeWorkflow({ id, version });
    if (source === 'code') {
      const program = programs.find(({ workflow }) => workflow.id === id && workflow.version === version);
      if (program) return program;
      throw new BatonflowError('workflow_not_found', `${name} is not in the configuration. Put it back.`);
    }
    if (!document) throw new BatonflowError('invalid_document', `The document of ${name} is missing.`);
    const missing = requires.split(' ').filter((needed) => needed && !capabilities.has(needed));
    if (missing.length > 0) {
      throw new BatonflowError(
        'invalid_target',
        `${name} is a document that needs what the configuration lacks: ${missing.join(', ')}.`,
      );
    }
    const key = source + document;
    const program =
      documents.get(key) ??
      composition.toProgram(allAtOnce(compileDocument(JSON.parse(document))), source === 'tenant');
    documents.set(key, program);
    return program;
  }

  return {
    vault: new Vault(settings.encryption?.keys),
    workflows: programs.map(({ workflow }) => workflow).sort((a, b) => a.version - b.version),
    taskDefinitions,
    approvalPolicies: composition.approvalPolicies,
    forms: composition.forms,
    inputForms: composition.inputForms,
    targets: new Set([
      ...operations.deliverable.flatMap(idsOf),
      ...Object.keys(settings.events).map(sinkTarget),
      ...channelsOf(settings.notifications).map(channelTarget),
    ]),
    capabilities,
    fileTypes: settings.attachments.accept,
    programOf,
  };
}
