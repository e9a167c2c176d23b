import { Checkbox, Stack } from '@mantine/core';
import { FileText } from 'lucide-react';
import { type ReactNode, useEffect, useRef } from 'react';
import { getOwn, listOf } from '../../../../forms/json.ts';
import { Notice } from '../../../common/feedback/notice.tsx';
import { SmallButton } from '../../../common/inputs/small-button.ts';
import { Disclosure } from '../../../common/layout/panel.tsx';
import { humanize } from '../../../i18n/formats.ts';
import { useI18n } from '../../../i18n/i18n.tsx';
import { useCatalog } from '../../catalog.ts';
import { Issues } from '../../issues.tsx';
import type { DesignIssue } from '../../source.ts';
import { useDesign } from '../design.ts';
import classes from '../form-designer.module.css';
import { kindIcons } from '../kind-icons.ts';
import { customSettingsOf } from '../model/custom.ts';
import { isKeyTaken } from '../model/edits.ts';
import { issuesOf } from '../model/issues.ts';
import { isIdentifier, isReserved } from '../model/keys.ts';
import { kindNames } from '../model/kinds.ts';
import { type FormField, isDeclared, optionOf, titleOf, unset } from '../model/outline.ts';
import { mentionsOf } from '../model/references.ts';
import { DefaultSetting } from './default-setting.tsx';
import { FieldActions } from './field-actions.tsx';
import { CommittedInput, Wording } from './inputs.tsx';
import { MainSettings, MoreSettings } from './kind-settings.tsx';
import { ReasonSetting } from './reason-setting.tsx';
import { AccessSettings, isReadOnly, RequiredSetting, ShownSetting } from './rules.tsx';

type Props = { field: FormField };

/** The settings of the selected field, or else of the form. It is mounted again for each selection. */
export function SettingsPanel(): ReactNode {
  const { t } = useI18n();
  const { outline, selected: field, selection } = useDesign();
  const panel = useRef<HTMLElement>(null);
  const wantsFocus = selection.focus === 'panel';
  useEffect(() => {
    if (!wantsFocus) return;
    const input = panel.current?.querySelector('input');
    (input ?? panel.current)?.focus();
    input?.select();
  }, [wantsFocus]);

  const Icon = field ? kindIcons[field.kind] : FileText;
  const heading = (
    <div className={classes.panelTitle}>
      <Icon size={16} />
      {field ? kindNames(t)[field.kind] : t('The whole form')}
    </div>
  );
  return (
    <section ref={panel} className={classes.panel} aria-label={t('Field settings')} tabIndex={-1}>
      <Stack gap="sm">
        {field ? (
          <FieldActions field={field}>{heading}</FieldActions>
        ) : (
          <div className={classes.panelBar}>{heading}</div>
        )}
        <Issues source={{ ...outline.source, issues: issuesOf(outline, field).map(withSubject) }} />
        {!field && outline.takesFields && <FormSettings />}
        {field &&
          isDeclared(field) &&
          (field.kind === 'decision' ? <DecisionSettings field={field} /> : <FieldSettings field={field} />)}
        <CustomNotice field={field} />
      </Stack>
    </section>
  );
}

/** A message that begins in lower case goes on from the name of its setting. */
function withSubject(issue: DesignIssue): DesignIssue {
  const setting = issue.path.findLast((key) => typeof key === 'string')?.replace(/^ui:/, '');
  return setting && /^\p{Ll}/u.test(issue.message)
    ? { ...issue, message: `“${humanize(setting)}” ${issue.message}` }
    : issue;
}

function FormSettings(): ReactNode {
  const { t } = useI18n();
  const { root, decision } = useDesign().outline;
  return (
    <>
      <Wording label={t('Heading')} source={titleOf(root)} />
      <Wording multiline label={t('Introduction')} source={titleOf(root, 'description')} />
      {!decision && (
        <Wording
          label={t('Text of the button')}
          source={root.ui.at('ui:submitButtonOptions', 'submitText')}
          within={root.ui}
        />
      )}
      <p className={classes.quiet}>{t('Choose a field in the list or in the preview to change it.')}</p>
    </>
  );
}

function FieldSettings({ field }: Props): ReactNode {
  const { t } = useI18n();
  const { outline, followLabel } = useDesign();
  const { has } = useCatalog();
  const { kind, ui } = field;
  const [help, sensitive] = [optionOf(ui, 'help'), ui.at('ui:sensitive')];
  // A read-only field needs its default.
  const needsMore = issuesOf(outline, field).length > 0 || isReadOnly(field);
  return (
    <>
      <Wording
        label={t('Label')}
        placeholder={kind === 'note' ? undefined : field.label}
        source={titleOf(field)}
        onChange={(label) => followLabel(field, label)}
      />
      {kind !== 'note' && <Wording label={t('Help')} source={titleOf(field, 'description')} />}
      <MainSettings field={field} />
      <RequiredSetting field={field} />
      <ShownSetting field={field} />
      <AccessSettings field={field} />
      <ReasonSetting field={field} />
      <Disclosure summary={t('More')} isNeeded={needsMore}>
        <Stack gap="sm">
          <DefaultSetting field={field} />
          <MoreSettings field={field} />
          {kind !== 'note' && <Wording label={t('Hint below the field')} source={help} within={ui} />}
          {kind !== 'note' && (has.encryption || sensitive.value === true) && (
            <Checkbox
              label={t('Must be stored encrypted')}
              checked={sensitive.value === true}
              onChange={({ currentTarget }) =>
                currentTarget.checked ? sensitive.set(true) : unset(sensitive, ui)
              }
            />
          )}
          <KeySetting field={field} />
        </Stack>
      </Disclosure>
    </>
  );
}

function DecisionSettings({ field }: Props): ReactNode {
  const { t } = useI18n();
  const { schema, ui } = field;
  const names = optionOf(ui, 'enumNames');
  const isPlain =
    getOwn(schema.value, 'type') === 'boolean' &&
    !['enum', 'oneOf', 'enumNames'].some((key) => schema.at(key).value);
  const isByPosition = listOf(names.value).length === 2;
  const approves = getOwn(field.holder.ui.at('ui:decision').value, 'approve') ?? true;
  return (
    <>
      <p className={classes.quiet}>
        {t('Each answer is a button at the end of the form. Everyone who answers sees them.')}
      </p>
      {isPlain &&
        [approves, !approves].map((value, index) => (
          <Wording
            key={String(value)}
            label={index === 0 ? t('Button that approves') : t('Button that rejects')}
            placeholder={index === 0 ? t('Approve') : t('Reject')}
            source={names.at(isByPosition ? Number(!value) : String(value))}
            within={ui}
          />
        ))}
      <Wording multiline label={t('Text above the buttons')} source={titleOf(field, 'description')} />
      <Disclosure summary={t('More')}>
        <KeySetting field={field} />
      </Disclosure>
    </>
  );
}

function KeySetting({ field }: Props): ReactNode {
  const { t } = useI18n();
  const { outline, rename, isNew } = useDesign();
  function commit(key: string): string | undefined {
    if (!isIdentifier(key)) return t('Use letters, digits and _, and begin with a letter');
    const isAllowed = !isReserved(key) || (key === 'approved' && field.kind === 'decision');
    if (!isAllowed || isKeyTaken(outline, key, field)) return t('This key is taken');
    rename(field, key);
    return undefined;
  }
  return (
    <CommittedInput
      label={t('Key')}
      description={
        isNew(field)
          ? t('Its name in the data. It follows the label for now.')
          : t('Its name in the data. Other programs may rely on it.')
      }
      spellCheck={false}
      value={field.key}
      onCommit={commit}
    />
  );
}

/** Says what the panel cannot show, and leads to it. */
function CustomNotice({ field }: { field?: FormField }): ReactNode {
  const { t } = useI18n();
  const { outline } = useDesign();
  const names = customSettingsOf(outline, field);
  const isElsewhere = field && field.schema.value === undefined;
  if (names.length === 0 && !isElsewhere && (field || outline.takesFields)) return null;
  const { schema, ui } = field ?? outline.root;
  const isInUi = names.length > 0 && names.every((name) => name.startsWith('ui:'));
  const place = isElsewhere
    ? (mentionsOf(outline, field)[0]?.source ?? field.holder.schema)
    : isInUi
      ? ui
      : schema;
  return (
    <Notice>
      {isElsewhere
        ? t('“{name}” comes from a custom rule, so it can be changed only in the text.', {
            name: field.label,
          })
        : t('This has custom settings. They are kept, and can be changed in the text.')}
      {!isElsewhere && <div className={classes.keywords}>{names.join(', ')}</div>}
      <SmallButton mt={6} display="block" onClick={place.showInText}>
        {t('Show in the text')}
      </SmallButton>
    </Notice>
  );
}
