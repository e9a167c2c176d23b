import type { ReactNode } from 'react';
import { draftToAnswer } from '../../../forms/drafts/rows.ts';
import type { Form } from '../../../forms/form.ts';
import { entriesOf } from '../../../forms/json.ts';
import { shapeOfAnswer } from '../../../forms/shapes/schema-shape.ts';
import { anything, memberOf, record, type Shape } from '../../../forms/shapes/shape.ts';
import { Notice } from '../../common/feedback/notice.tsx';
import { isBlank, Values } from '../../common/values/values.tsx';
import { useI18n } from '../../i18n/i18n.tsx';

interface Props {
  form: Form | null;
  /** The form that the person began with, if it has been replaced since they opened it. */
  earlier?: Form | null;
  data: unknown;
}

/** Says that a form has changed since it was filled in, and shows the values that it no longer has a place for. */
export function FormChange({ form, earlier, data }: Props): ReactNode {
  const { t } = useI18n();
  const lost = lostFrom(draftToAnswer(data), form ? shapeOfAnswer(form) : record([]));
  if (earlier === undefined && isBlank(lost)) return null;
  return (
    <Notice tone="warning">
      {t('This form has changed since you began. Check it, and then send your request.')}
      {!isBlank(lost) && (
        <>
          <div>{t('It no longer asks for the following, which will not be sent:')}</div>
          <Values value={lost} form={earlier} />
        </>
      )}
    </Notice>
  );
}

function lostFrom(value: unknown, shape: Shape): unknown {
  if (Array.isArray(value))
    return value.map((row) => lostFrom(row, shape.item?.() ?? anything)).filter((row) => !isBlank(row));
  const parts = entriesOf(value).map(([name, part]) => {
    const field = memberOf(shape, name);
    return [name, field ? lostFrom(part, field) : part];
  });
  return Object.fromEntries(parts.filter(([, part]) => !isBlank(part)));
}
