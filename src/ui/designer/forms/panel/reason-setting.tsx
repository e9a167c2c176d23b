import { Checkbox } from '@mantine/core';
import type { ReactNode } from 'react';
import { useI18n } from '../../../i18n/i18n.tsx';
import { useDesign } from '../design.ts';
import { type FormField, unset } from '../model/outline.ts';

const isReason = ({ ui }: FormField): boolean => ui.at('ui:reason').value === true;

/** Only one field is the reason, so choosing this one releases any other. */
export function ReasonSetting({ field }: { field: FormField }): ReactNode {
  const { t } = useI18n();
  const { outline, use } = useDesign();
  const { kind, holder, ui } = field;
  const isOffered =
    use === 'task' && outline.decision && !holder.owner && (kind === 'text' || kind === 'longText');
  if (!isOffered && !isReason(field)) return null;
  const isGuarded = ['ui:visibleTo', 'ui:sensitive'].some((key) => ui.at(key).value);
  return (
    <Checkbox
      label={t('Tell the requester this as the reason')}
      description={
        isGuarded
          ? t('Not possible while it is hidden from some roles or encrypted.')
          : t('The other approvers of the request can read it too.')
      }
      checked={isReason(field)}
      disabled={isGuarded && !isReason(field)}
      onChange={({ currentTarget: { checked } }) => {
        for (const old of checked ? outline.fields.filter(isReason) : [field])
          unset(old.ui.at('ui:reason'), old.ui);
        if (checked) ui.at('ui:reason').set(true);
      }}
    />
  );
}
