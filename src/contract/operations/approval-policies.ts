import { z } from 'zod';
import { policyFilterSchema, policyPreviewFields } from '../../approvals/api.ts';
import { pageFields } from '../../core/paging.ts';
import { revisionSchema } from '../../core/revision.ts';
import { attentionCauses } from '../../tasks/task.ts';
import { scopeField, version, yamlOrJson } from '../inputs.ts';
import { engineFields, engineInput, operation } from '../operation.ts';
import {
  actor,
  definitionScope,
  duplicate,
  instant,
  jsonObject,
  namedObject,
  pageOf,
  text,
  textIssues,
  texts,
} from '../schemas.ts';
import { assignment } from './tasks.ts';

// The tenant's own approval policies. The system's can be changed only in process.

const policyVersion = namedObject('PolicyVersion', { name: text, version: z.int(), scope: definitionScope });

const policySummary = namedObject('PolicySummary', {
  ...policyVersion.shape,
  title: text.nullable(),
  overridable: z.boolean(),
  source: z.enum(['configuration', 'api', 'reset']),
  publishedBy: actor,
  publishedAt: instant,
  revision: text,
});

const stagePreview = namedObject('StagePreview', {
  name: text,
  when: text.nullable(),
  applies: z.boolean(),
  parallel: z.boolean(),
  quorum: z.int(),
  assignment,
  people: texts.describe('The ids of those who could answer today.'),
  passedOver: z.array(
    z.object({ userId: text, why: z.enum(['unknown', 'excluded', 'not_eligible', 'away']) }),
  ),
  escalated: z.boolean(),
  attention: z
    .object({
      cause: z.enum(attentionCauses),
      reason: text,
      remedy: z.enum(['reassign', 'update_directory']),
    })
    .nullable(),
});

const editors = ['documents:publish'] as const;
const readers = ['documents:publish', 'tasks:admin'] as const;

export const approvalPolicyOperations = {
  listApprovalPolicies: operation('GET /approval-policies', 'List approval policies', {
    rights: readers,
    query: engineInput(policyFilterSchema.extend(scopeField)),
    output: pageOf(policySummary),
  }),
  publishApprovalPolicy: operation('POST /approval-policies', 'Publish an approval policy', {
    description: 'A repeat answers 200. With the revision `none`, there must be no policy of its name yet.',
    rights: editors,
    query: z.strictObject({ revision: revisionSchema.optional() }),
    body: yamlOrJson,
    status: 201,
    output: z.object({ ...policyVersion.shape, duplicate, warnings: textIssues }),
  }),
  checkApprovalPolicy: operation(
    'POST /approval-policies/check',
    'Check an approval policy without publishing it',
    {
      rights: editors,
      body: yamlOrJson,
      output: z.object({ issues: textIssues, warnings: textIssues }),
    },
  ),
  previewApprovalPolicy: operation(
    'POST /approval-policies/preview',
    'Say whom an approval policy would ask',
    {
      rights: readers,
      body: engineFields({
        policy: text.describe("A policy's name, or the YAML or JSON text of one that is not published."),
        ...policyPreviewFields,
      }),
      output: namedObject('PolicyPreview', {
        policy: policyVersion.nullable(),
        stages: z.array(stagePreview),
      }),
    },
  ),
  getApprovalPolicy: operation('GET /approval-policies/{name}', 'Read an approval policy', {
    rights: readers,
    query: engineInput(z.object({ ...scopeField, version })),
    output: namedObject('StoredPolicy', { ...policySummary.shape, policy: jsonObject, text }),
  }),
  resetApprovalPolicy: operation(
    'POST /approval-policies/{name}/reset',
    "Return to the system's approval policy",
    {
      rights: editors,
      body: engineFields({ revision: revisionSchema.optional() }),
    },
  ),
  listApprovalPolicyVersions: operation(
    'GET /approval-policies/{name}/versions',
    "List an approval policy's versions",
    {
      rights: readers,
      query: engineInput(z.object({ ...pageFields, ...scopeField })),
      output: pageOf(policySummary),
    },
  ),
};
