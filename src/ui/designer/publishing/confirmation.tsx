import { Button, Checkbox, Group, Stack, Text, Title } from '@mantine/core';
import { type ReactNode, useState } from 'react';
import type { DocumentIssue } from '../../../client/resources/definitions.ts';
import { canonicalJson } from '../../../forms/json.ts';
import { parsePath } from '../../../yaml/problems.ts';
import { ErrorNotice, Notice } from '../../common/feedback/notice.tsx';
import { SmallButton } from '../../common/inputs/small-button.ts';
import { useByline } from '../../console/definitions/detail.tsx';
import { capitalize } from '../../i18n/formats.ts';
import { type Translator, useI18n } from '../../i18n/i18n.tsx';
import { describePlace } from '../frame/describe-place.ts';
import { translateProblem } from '../translate-problem.ts';
import { Changes, isSameText } from './changes/changes-view.tsx';
import { type DefinitionKind, dataOf } from './definitions.ts';
import classes from './publishing.module.css';
import type { Review } from './review.ts';

interface ConfirmationProps {
  kind: DefinitionKind;
  /** The name that requests know it by. */
  expectedName: string | undefined;
  goingBackTo?: number;
  shown: Review;
  error: Error | null;
  isPending: boolean;
  onKeepBoth?(): void;
  onConfirm(shown: Review, isInactive: boolean): void;
  onClose(): void;
}

/** Says what publishing will do, or why it cannot be done, and asks. */
export function Confirmation(props: ConfirmationProps): ReactNode {
  const { kind, shown, goingBackTo, onKeepBoth, onClose } = props;
  const { issues, current, builtIn, replaces, name } = shown;
  const { t } = useI18n();
  const byline = useByline();
  const [read, setRead] = useState<string>();
  const [isInactive, setInactive] = useState(false);
  const expectedName = props.expectedName ?? name;
  const warnings = shown.warnings.map((warning) => sentenceOf(t, shown.data, warning));
  if (name !== expectedName)
    warnings.push(
      t('Its name is not “{name}”, so the requests that follow that one will not follow this one.', {
        name: expectedName ?? '',
      }),
    );
  const isRead = warnings.length === 0 || read === String(warnings);
  const earlier = current ?? builtIn;
  const isUnchanged =
    !!current?.isLive && current.scope === 'tenant' && isSameText(kind, current.text, shown.text);

  if (issues.length > 0)
    return (
      <Stack gap="sm">
        <Notice tone="danger">
          {goingBackTo === undefined
            ? t('It cannot be published yet. Correct these problems first.')
            : t(
                'This version no longer passes the checks. Edit it as a new version, and correct these problems.',
              )}
          <Sentences texts={issues.map((issue) => sentenceOf(t, shown.data, issue))} />
        </Notice>
        <Button ms="auto" variant="default" data-autofocus onClick={onClose}>
          {goingBackTo === undefined ? t('Keep editing') : t('Cancel')}
        </Button>
      </Stack>
    );
  return (
    <Stack gap="sm">
      <Text size="sm">
        {isUnchanged
          ? t('This is the same as the version in use, so there is nothing to publish.')
          : consequenceOf(t, props, isInactive)}
      </Text>
      {goingBackTo !== undefined && current?.isLive && current.version > goingBackTo && !isUnchanged && (
        <Notice tone="warning">
          {t(
            'This undoes all changes since version {earlier}, up to version {version} ({byline}), which is in use now.',
            {
              earlier: String(goingBackTo),
              version: String(current.version),
              byline: byline(current.publishedBy, current.publishedAt),
            },
          )}
        </Notice>
      )}
      {replaces && (
        <Notice tone="warning">
          {t(
            'This replaces the built-in workflow “{name}”, with all of its approval rules. New requests will follow yours, and open ones carry on as they began.',
            { name: replaces.id },
          )}{' '}
          {onKeepBoth && <SmallButton onClick={onKeepBoth}>{t('Keep both')}</SmallButton>}
        </Notice>
      )}
      {kind === 'form' && builtIn && (
        <Notice tone="warning">
          {t(
            'A built-in form is also named “{name}”. Yours will stand beside it. A task type keeps the built-in form until you give it yours, unless it is set to prefer your own form of that name: then its new tasks change at once.',
            { name: builtIn.name },
          )}
        </Notice>
      )}
      {earlier && !isUnchanged && (
        <>
          <Title order={3} size="h6">
            {t('What will change')}
          </Title>
          <Changes kind={kind} before={earlier.text} after={shown.text} />
        </>
      )}
      {warnings.length > 0 && !isUnchanged && (
        <Notice tone="warning">
          {t('This may be a mistake:')}
          <Sentences texts={warnings} />
          <Checkbox
            mt="xs"
            label={t('I have read this, and want to publish anyway')}
            checked={isRead}
            onChange={(event) => setRead(event.currentTarget.checked ? String(warnings) : undefined)}
          />
        </Notice>
      )}
      {kind === 'form' && goingBackTo === undefined && !isUnchanged && (
        <Checkbox
          label={t('Do not use it until I activate it')}
          checked={isInactive}
          onChange={(event) => setInactive(event.currentTarget.checked)}
        />
      )}
      <ErrorNotice error={props.error} />
      <Group justify="end" gap="xs">
        <Button variant="default" onClick={onClose}>
          {t('Cancel')}
        </Button>
        <Button
          disabled={!isRead || isUnchanged}
          loading={props.isPending}
          onClick={() => props.onConfirm(shown, isInactive)}
        >
          {goingBackTo === undefined ? t('Publish') : t('Go back to this version')}
        </Button>
      </Group>
    </Stack>
  );
}

function consequenceOf(
  t: Translator,
  { kind, shown, goingBackTo }: ConfirmationProps,
  isInactive: boolean,
): string {
  const { current } = shown;
  const keepsContent =
    current?.isLive &&
    current.scope === 'tenant' &&
    canonicalJson(dataOf(current.text)) === canonicalJson(shown.data);
  if (keepsContent && kind !== 'workflow')
    return t('It works as before, so it stays version {version}, with this text.', {
      version: String(current.version),
    });
  if (isInactive)
    return t('It will be stored as version {version}, and nothing will use it yet.', {
      version: String(shown.version),
    });
  const facts = { title: shown.title ?? '', version: String(shown.version), earlier: String(goingBackTo) };
  const effect =
    kind === 'form'
      ? t('New tasks will take this version. Open tasks keep the one that they have.')
      : shown.current
        ? t('New requests will follow it, and open ones carry on as they began.')
        : t('It can be used as soon as it is published.');
  if (goingBackTo === undefined)
    return `${t('“{title}” will be published as version {version}.', facts)} ${effect}`;
  // A form's content has one version, however often it is published.
  return kind === 'form'
    ? effect
    : `${t('What version {earlier} says will be published again, as version {version}.', facts)} ${effect}`;
}

function sentenceOf(t: Translator, data: unknown, { path, message }: DocumentIssue): string {
  const place = describePlace(t, data, parsePath(path));
  const problem = translateProblem(t, message);
  return place ? t('{field}: {problem}', { field: place, problem }) : capitalize(problem);
}

function Sentences({ texts }: { texts: string[] }): ReactNode {
  return (
    <ul className={classes.issues}>
      {[...new Set(texts)].map((text) => (
        <li key={text}>{text}</li>
      ))}
    </ul>
  );
}
