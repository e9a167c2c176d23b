import { useQuery } from '@tanstack/react-query';
import { useMemo } from 'react';
import { allSteps, linkSteps } from '../../../documents/step-links.ts';
import { contextValuesAt, policyValues, type ValueChoice } from '../../../documents/values.ts';
import { getOwn, listOf } from '../../../forms/json.ts';
import { valueAt } from '../../../yaml/edit-data.ts';
import { humanize } from '../../i18n/formats.ts';
import { useSession } from '../../session/session.ts';
import { useCatalog } from '../catalog.ts';
import { rulesOf } from '../pickers/conditions/condition.ts';
import { readCondition } from '../pickers/conditions/read-condition.ts';
import { type Field, typeOfLiteral } from '../pickers/fields.ts';
import { readLimit } from '../pickers/limit.ts';
import { asTemplate, referenceOf, writePath } from '../pickers/syntax.ts';
import { readOnlySource } from '../source.ts';
import { pathsReadBy } from './sample.ts';

/** What one approval step gives the policy. */
interface Sender {
  title: string;
  values: ValueChoice[];
}

export interface PolicyValues {
  values: ValueChoice[];
  senders: Sender[];
  /** The policy's own, or else that of the version in use. */
  sample: unknown;
}

const maxDocuments = 10;

/** A policy has no form. Its fields are those that workflows send it, those of its sample, and those that it reads. */
export function usePolicyValues(policy: unknown): PolicyValues {
  const { documents } = useSession().client;
  const catalog = useCatalog();
  const name = getOwn(policy, 'name');
  const inUse = catalog.policies.find((each) => each.name === name);
  const uses = inUse?.usedBy.slice(0, maxDocuments) ?? [];
  const { data: texts } = useQuery({
    queryKey: ['definitions', 'policy senders', uses],
    queryFn: () =>
      Promise.all(
        uses.map(async ({ id, version, scope }) => (await documents.get(id, version, { scope })).text),
      ),
    staleTime: Number.POSITIVE_INFINITY,
  });
  const senders = useMemo(
    () =>
      (texts ?? []).flatMap((text): Sender[] => {
        const document = readOnlySource(text).value;
        const title = String(getOwn(document, 'title') ?? humanize(String(getOwn(document, 'id'))));
        return allSteps(linkSteps(getOwn(document, 'steps'), ['steps']))
          .filter(({ fields }) => fields.type === 'approval' && fields.policy === name)
          .map(({ path }) => ({ title, values: contextValuesAt(document, path, catalog).map(respelt) }));
      }),
    [texts, name, catalog],
  );
  const [sample, stages] = [getOwn(policy, 'sample') ?? inUse?.sample, getOwn(policy, 'stages')];
  const values = useMemo(() => mergeValues(senders, sample, stages), [senders, sample, stages]);
  return { values, senders, sample };
}

function respelt(value: ValueChoice): ValueChoice {
  return { ...value, expression: writePath(referenceOf(asTemplate(value.expression)) ?? []) };
}

function mergeValues(senders: readonly Sender[], sample: unknown, stages: unknown): ValueChoice[] {
  const merged = new Map<string, ValueChoice>();
  function add(value: ValueChoice): void {
    const first = merged.get(value.expression) ?? value;
    const { schema } = first.schema.type ? first : value;
    merged.set(value.expression, { ...first, schema, isOptional: first.isOptional || value.isOptional });
  }
  for (const { values } of senders) values.forEach(add);
  for (const value of policyValues({ sample }).map(respelt)) {
    const example = valueAt({ contextData: sample }, referenceOf(asTemplate(value.expression)) ?? []);
    const isDate = typeOfLiteral(example).kind === 'date';
    add(isDate ? { ...value, schema: { type: 'string', format: 'date' } } : value);
  }
  for (const stage of listOf(stages)) {
    const rules = rulesOf(readCondition(getOwn(stage, 'when'), []) ?? { match: 'all', rows: [] });
    const compared = [
      ...rules.flatMap((rule) => [rule.field, rule.other]),
      readLimit(getOwn(stage, 'eligibleIf'), [])?.field,
    ];
    for (const field of compared)
      if (field?.path[0] === 'contextData')
        add({ expression: field.expression, label: field.label, schema: schemaOf(field), isOptional: false });
  }
  for (const path of pathsReadBy(stages))
    add({
      expression: writePath(path),
      label: humanize(path.slice(1).join(' ')),
      schema: {},
      isOptional: false,
    });
  return [...merged.values()];
}

function schemaOf({ kind, isText }: Field): ValueChoice['schema'] {
  if (kind === 'other') return {};
  if (isText) return { type: 'string', format: 'money' };
  if (kind === 'number' || kind === 'boolean') return { type: kind };
  if (kind === 'list') return { type: 'array', items: { type: 'string' } };
  return { type: 'string', format: { date: 'date', instant: 'date-time' }[kind as string] };
}
