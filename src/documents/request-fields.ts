import { z } from 'zod';
import { mapValues } from '../core/collections.ts';
import { BatonflowError } from '../core/errors.ts';
import { textSchema } from '../core/validation.ts';
import {
  type Environment,
  EvaluationBudget,
  evaluationError,
  neutralLocale,
} from '../expressions/environment.ts';
import { isTemplate } from '../expressions/template.ts';
import { entriesOf, isObject, listOf, mapEntries } from '../forms/json.ts';
import { contentFields, formIssuesOf } from '../forms/registry/definition.ts';
import { attributeNameSchema, maxAttributes } from '../runs/storage/run-attributes.ts';
import type { ExpectedApproval, Workflow } from '../workflow/define-workflow.ts';
import { type Problem, parsePath } from '../yaml/problems.ts';
import type { StepNode } from './graph.ts';
import type { Fields, StepCheckDependencies } from './steps/step-type.ts';
import { templateOf } from './templates.ts';

// What a document says of its requests: their form, their titles and attributes, and who will be asked.

export const requestFields = {
  runTitle: textSchema.optional().describe('Names one run in lists, from its input. It is not encrypted.'),
  inputForm: z
    .record(z.string(), z.unknown())
    .optional()
    .describe('A uiSchema for the input, or a whole form with a jsonSchema.'),
  attributes: z
    .record(attributeNameSchema, textSchema)
    .refine((given) => Object.keys(given).length <= maxAttributes, `must have at most ${maxAttributes} names`)
    .optional()
    .describe('Texts and numbers to find a run by, from its input. They are not encrypted.'),
};

const wholeFormSchema = z.strictObject(contentFields);

/** With a uiSchema, the document's `input` is the form's schema. */
function wholeFormOf({ input, inputForm }: Fields): Fields | undefined {
  if (!isObject(inputForm)) return undefined;
  return 'jsonSchema' in inputForm ? inputForm : { jsonSchema: input, uiSchema: inputForm };
}

export async function checkRequestFields(fields: Fields, deps: StepCheckDependencies): Promise<Problem[]> {
  const attributes = entriesOf(fields.attributes).slice(0, maxAttributes);
  const texts = [
    { path: ['runTitle'], text: fields.runTitle },
    ...attributes.map(([name, text]) => ({ path: ['attributes', name], text })),
  ];
  const ofTexts = await deps.pace(() =>
    texts.flatMap(({ path, text }) => {
      const message = textSchema.safeParse(text).success && whyNotOfInput(text);
      return message ? { path, message } : [];
    }),
  );
  return [...(await checkInputForm(fields, deps)), ...ofTexts];
}

async function checkInputForm(fields: Fields, deps: StepCheckDependencies): Promise<Problem[]> {
  const { canEncrypt, lookups, pace } = deps;
  const refuse = (message: string): Problem[] => [{ path: ['inputForm'], message }];
  const given = wholeFormOf(fields);
  if (!given) {
    const hasFiles = JSON.stringify(fields.input ?? null).includes('"format":"attachment"');
    return hasFiles ? refuse('is required for an input with files. It may be {}') : [];
  }
  const isWhole = given === fields.inputForm;
  const form = wholeFormSchema.safeParse(given).data;
  if (!form)
    return refuse(
      isWhole
        ? 'must have only the parts jsonSchema, uiSchema and defaultValues, each with settings under it'
        : 'is a uiSchema, and so needs an input. Describe the fields under "input", or here under "jsonSchema"',
    );
  return (await formIssuesOf(form, canEncrypt, { lookups, pace })).map(({ path, message }) => {
    const [part, ...rest] = parsePath(path);
    const inParts = [part === 'jsonSchema' ? 'input' : 'inputForm', ...rest];
    return { path: isWhole ? ['inputForm', ...parsePath(path)] : inParts, message };
  });
}

/** Why these templates cannot be filled in before there is a run. */
function whyNotOfInput(written: unknown): string | undefined {
  if (!isTemplate(written)) {
    const parts = [...listOf(written), ...entriesOf(written).map(([, part]) => part)];
    return parts.map(whyNotOfInput).find(Boolean);
  }
  try {
    const { references } = templateOf(written);
    return references.every(({ root }) => root === 'input')
      ? undefined
      : 'can read only input, since no step has run yet';
  } catch (error) {
    if (!(error instanceof BatonflowError)) throw error;
    return error.message;
  }
}

function environmentOf(input: unknown): Environment {
  return {
    values: { input },
    budget: new EvaluationBudget(),
    ...neutralLocale,
    get now(): Date {
      throw evaluationError('The time cannot be read before a run has begun');
    },
  };
}

function fill(written: unknown, environment: Environment): unknown {
  if (isTemplate(written)) return templateOf(written).value(environment);
  if (Array.isArray(written)) return written.map((item) => fill(item, environment));
  return isObject(written) ? mapEntries(written, (part) => fill(part, environment)) : written;
}

/** For a checked document. `list` is its own steps, and `all` has those of their branches too. */
export function compileRequestFields(
  document: Fields,
  list: readonly StepNode[],
  all: readonly StepNode[],
): Pick<Workflow, 'input' | 'inputForm' | 'runTitle' | 'attributes' | 'approvalPolicy'> {
  const inputForm = wholeFormOf(document);
  const written = document.attributes as Record<string, string> | undefined;
  const runTitle = document.runTitle as string | undefined;
  const approval = certainApproval(list, all);
  return {
    inputForm,
    // The form applies the schema, and knows which of its required fields are hidden.
    ...(inputForm && inputForm !== document.inputForm && { input: undefined }),
    runTitle: runTitle
      ? (input) =>
          templateOf(runTitle).text(environmentOf(input)).trim() || String(document.title ?? document.id)
      : undefined,
    attributes:
      written &&
      ((input) => {
        const environment = environmentOf(input);
        return mapValues(written, (text) => {
          const value = fill(text, environment);
          return value == null || typeof value === 'number' ? value : templateOf(text).text(environment);
        });
      }),
    approvalPolicy:
      approval &&
      ((input) => {
        const { policy, stages, distinctApprovers, contextData = {} } = approval.fields;
        const filled = fill(contextData, environmentOf(input));
        return { policy, stages, distinctApprovers, contextData: filled } as ExpectedApproval;
      }),
  };
}

/** No preview is better than a wrong one, so there is none where the way or the values depend on the run. */
function certainApproval(list: readonly StepNode[], all: readonly StepNode[]): StepNode | undefined {
  const [step, ...others] = all.filter(({ fields }) => fields.type === 'approval');
  if (!step || others.length > 0 || whyNotOfInput(step.fields.contextData)) return undefined;
  const passed = new Set<StepNode>();
  let at = list[0];
  for (; at && at !== step && !at.fields.cases && !passed.has(at); at = at.edges[0]?.to) passed.add(at);
  return at === step ? step : undefined;
}
