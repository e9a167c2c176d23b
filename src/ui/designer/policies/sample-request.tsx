import { Stack } from '@mantine/core';
import { type ReactNode, useState } from 'react';
import type { ApprovalPolicy } from '../../../approvals/policy.ts';
import { hasCode } from '../../../client/api-error.ts';
import type { ValueChoice } from '../../../documents/values.ts';
import { unfinished } from '../../../expressions/interpreter.ts';
import { getOwn, isObject, type JsonObject, listOf, objectOf } from '../../../forms/json.ts';
import { ErrorNotice, Notice } from '../../common/feedback/notice.tsx';
import { PersonPicker } from '../../common/inputs/person-picker.tsx';
import { Muted } from '../../common/layout/panel.tsx';
import { valueAt, withValue } from '../../forms/model/paths.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { useSession } from '../../session/session.ts';
import { type Field, fieldAt, fieldsOf } from '../pickers/fields.ts';
import { LiteralInput, LiteralsInput } from '../pickers/literal-input.tsx';
import pickerClasses from '../pickers/pickers.module.css';
import { isLiteral } from '../pickers/syntax.ts';
import { useServerCheck } from '../server-check.ts';
import type { DesignIssue } from '../source.ts';
import { translateProblem } from '../translate-problem.ts';
import classes from './policies.module.css';
import { exampleOf, pathsReadBy } from './sample.ts';
import { SampleRows } from './sample-rows.tsx';
import { StageOutcome } from './stage-outcome.tsx';

interface Props {
  /** As they are written, so they may have any shape. */
  rules: { stages: unknown; distinctApprovers?: unknown };
  /** Of a published policy that is tried in their place. */
  name?: string;
  values: readonly ValueChoice[];
  /** The request to start with. */
  sample?: unknown;
  issues?: readonly DesignIssue[];
}

/** A form of the fields that the stages read, and who would be asked for its values. It sends nothing to anyone. */
export function SampleRequest({ rules, name, values, sample, issues = [] }: Props): ReactNode {
  const { t, format } = useI18n();
  const { client, me } = useSession();
  const [chosen, setRequester] = useState<string | null>();
  const [entered, setEntered] = useState(new Map<string, unknown>());
  const requester = chosen === undefined ? me.userId : chosen;
  const fields = pathsReadBy(rules.stages).map((path) => fieldAt(fieldsOf(t, values), path));
  function valueIn(field: Field): unknown {
    if (entered.has(field.expression)) return entered.get(field.expression);
    // What a sample lacks is not made up, since the field may be misspelt.
    return isObject(sample)
      ? (valueAt(sample, field.path.slice(1)) ?? undefined)
      : exampleOf(field, me.userId ?? '');
  }
  const contextData = fields.reduce<JsonObject>(
    (data, field) => objectOf(withValue(data, field.path.slice(1), valueIn(field))),
    objectOf(sample),
  );
  const isReady = issues.every(({ isWarning }) => isWarning) && looksFinished(rules.stages);
  const policy = name ?? ({ name: 'sample', ...rules } as ApprovalPolicy);
  const wanted = isReady
    ? { policy, request: { contextData, requester: requester ?? undefined } }
    : undefined;
  const { result, error, isCurrent } = useServerCheck('preview', wanted, ({ policy, request }) =>
    client.approvalPolicies.preview(policy, request),
  );
  const empty = fields.filter((field) => valueIn(field) === undefined).map(({ label }) => label);
  const lacking = empty.length > 0 && /has no value/.test(error?.message ?? '');
  return (
    <Stack gap="sm">
      <Muted>{t('Try a sample request. Nothing is sent to anyone.')}</Muted>
      <div className={pickerClasses.columns}>
        <PersonPicker label={t('Requester')} value={requester} onChange={setRequester} />
        {fields.map((field) => (
          <SampleField
            key={field.expression}
            field={field}
            stages={rules.stages}
            value={valueIn(field)}
            onChange={(value) => setEntered(new Map(entered).set(field.expression, value))}
          />
        ))}
      </div>
      {!isReady && <Notice>{t('The stages will appear here when they have no problems.')}</Notice>}
      {isReady && hasCode(error, 'invalid_policy') ? (
        <Notice tone="warning">
          {t('This request would get stuck. {problem}', {
            problem: lacking
              ? t('It has no value for: {fields}.', { fields: format.list(empty) })
              : translateProblem(t, error.message),
          })}
        </Notice>
      ) : (
        isReady && <ErrorNotice error={error} />
      )}
      {result && (
        <ol className={classes.outcomes} aria-label={t('Stages of this request')} aria-busy={!isCurrent}>
          {result.stages.map((stage) => (
            <StageOutcome key={stage.name} {...{ stage, values }} hasRequester={!!chosen} />
          ))}
        </ol>
      )}
      {result?.stages.every(({ applies }) => !applies) && (
        <Notice tone="warning">
          {t('No stage applies, so this request would be approved without a vote.')}
        </Notice>
      )}
    </Stack>
  );
}

/** The check answers a moment after an edit, and a stage that is being filled in is no request that would get stuck. */
function looksFinished(stages: unknown): boolean {
  const asks = (stage: unknown): boolean =>
    !!getOwn(stage, 'name') && !!(getOwn(stage, 'assignTo') ?? getOwn(stage, 'taskType'));
  const isPlaceholder = new RegExp(`[{[( ]${unfinished}[ )}\\]]`);
  const settings = listOf(stages).map((stage) => ({
    ...(stage as object),
    name: '',
    title: '',
    description: '',
  }));
  return settings.length > 0 && listOf(stages).every(asks) && !isPlaceholder.test(JSON.stringify(settings));
}

function SampleField({
  field,
  stages,
  value,
  onChange,
}: {
  field: Field;
  stages: unknown;
  value: unknown;
  onChange(value: unknown): void;
}): ReactNode {
  const { label, item, isText } = field;
  if (item && item.kind !== 'other')
    return (
      <LiteralsInput label={label} type={item} value={listOf(value).filter(isLiteral)} onChange={onChange} />
    );
  if (item) return <SampleRows {...{ field, stages, value, onChange }} />;
  // Where the kind is not known, the text is taken as what it looks like.
  const guess = (text: unknown): unknown =>
    typeof text === 'string' && /^(true|false)$|^-?\d+(\.\d*[1-9])?$/.test(text) && !/^-?0\d/.test(text)
      ? JSON.parse(text)
      : text;
  return (
    <LiteralInput
      label={label}
      type={field}
      value={isLiteral(value) ? value : undefined}
      onChange={(next) => onChange(field.kind === 'other' ? guess(next) : isText ? next?.toString() : next)}
    />
  );
}
