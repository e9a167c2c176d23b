import { Button } from '@mantine/core';
import { type ReactNode, useState } from 'react';
import { lazyComponent, lazyDialog } from '../../common/feedback/error-boundary.tsx';
import { Select } from '../../common/inputs/select.tsx';
import { Panel } from '../../common/layout/panel.tsx';
import type { DefinitionKind } from '../../designer/publishing/definitions.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { useNavigate } from '../../navigation/route.ts';
import { type DefinitionRef, definitionHref } from './route.ts';
import { useFreshVersions } from './use-fresh-versions.ts';

const loadHistory = (): Promise<typeof import('../../designer/publishing/history.tsx')> =>
  import('../../designer/publishing/history.tsx');
const Comparison = lazyComponent(async () => (await loadHistory()).Comparison);
const GoBackDialog = lazyDialog(async () => (await loadHistory()).GoBackDialog);

const screens = { workflow: 'workflows', form: 'forms', policy: 'policies' } as const;

const keyOf = ({ scope, version }: DefinitionRef): string => `${scope} ${version}`;

interface WhatChangedProps {
  kind: DefinitionKind;
  shown: DefinitionRef;
  /** The newest first. */
  versions: DefinitionRef[];
}

/** How the version that is shown differs from the one before it, or from any other. */
export function WhatChanged({ kind, shown, versions }: WhatChangedProps): ReactNode {
  const { t } = useI18n();
  const [choice, setChoice] = useState<{ of: string; other: string }>();
  const position = versions.findIndex((each) => keyOf(each) === keyOf(shown));
  const others = versions.filter((_, index) => index !== position);
  const chosen =
    choice?.of === keyOf(shown) ? others.find((each) => keyOf(each) === choice.other) : undefined;
  const other = chosen ?? versions[position + 1] ?? versions[position - 1];
  if (!other || position < 0) return null;
  const labelOf = ({ scope, version }: DefinitionRef): string =>
    scope === 'system'
      ? t('built-in version {version}', { version: String(version) })
      : t('version {version}', { version: String(version) });
  const isLater = (each: DefinitionRef): boolean => versions.indexOf(each) < position;
  const options = others.map((each) => ({
    value: keyOf(each),
    label: isLater(each)
      ? t('From this one to {other}', { other: labelOf(each) })
      : t('From {other} to this one', { other: labelOf(each) }),
  }));
  const [before, after] = isLater(other) ? [shown, other] : [other, shown];
  return (
    <Panel
      title={t('What changed')}
      aside={
        <Select
          size="xs"
          aria-label={t('Versions to compare')}
          options={options}
          value={keyOf(other)}
          onChange={(key) => setChoice({ of: keyOf(shown), other: key })}
        />
      }
    >
      <Comparison kind={kind} before={before} after={after} />
    </Panel>
  );
}

/** A button for a version that is not in use. */
export function GoBack({ kind, to }: { kind: DefinitionKind; to: DefinitionRef }): ReactNode {
  const navigate = useNavigate();
  const { t } = useI18n();
  const [isAsking, setAsking] = useState(false);
  useFreshVersions(isAsking);
  return (
    <>
      <Button variant="default" onClick={() => setAsking(true)}>
        {t('Go back to this version')}
      </Button>
      {isAsking && (
        <GoBackDialog
          kind={kind}
          to={to}
          onClose={() => setAsking(false)}
          onPublished={(published) => {
            setAsking(false);
            navigate(definitionHref([screens[kind]], published));
          }}
        />
      )}
    </>
  );
}
