import { TextInput } from '@mantine/core';
import type { LucideIcon } from 'lucide-react';
import { type ComponentProps, type ReactNode, useState } from 'react';
import { isName } from '../../../../core/validation.ts';
import type { SelectOption } from '../../../common/inputs/select.tsx';
import { useI18n } from '../../../i18n/i18n.tsx';
import { Issues } from '../../issues.tsx';
import { Fold } from '../../pickers/fold.tsx';
import { TextField } from '../../pickers/text-field.tsx';
import type { Source } from '../../source.ts';
import classes from './panel.module.css';

// What the panels are built from.

interface PanelProps {
  icon: LucideIcon;
  title: string;
  actions?: ReactNode;
  source: Source;
  /** The keys whose fields show their own problems. Any other problem stands at the top. */
  shown: readonly string[];
  children: ReactNode;
}

export function Panel({ icon: Icon, title, actions, source, shown, children }: PanelProps): ReactNode {
  const rest = source.issues.filter(({ path }) => !shown.includes(String(path[source.path.length])));
  return (
    <>
      <div className={classes.header}>
        <Icon size={18} />
        <h2>{title}</h2>
        {actions}
      </div>
      <div className={classes.body}>
        <Issues source={{ ...source, issues: rest }} />
        {children}
      </div>
    </>
  );
}

export function Section({ title, children }: { title: string; children: ReactNode }): ReactNode {
  return (
    <div className={classes.section} data-rows>
      <h3>{title}</h3>
      {children}
    </div>
  );
}

/** Marks where a key is edited, so that its problem in the list leads here. */
export function Field({ of, children }: { of: Source; children: ReactNode }): ReactNode {
  return (
    <div className={classes.field} data-field={of.path.at(-1)}>
      {children}
    </div>
  );
}

export function More({ holds, children }: { holds: Source[]; children: ReactNode }): ReactNode {
  const { t } = useI18n();
  return (
    <Fold summary={t('More settings')} holds={holds}>
      <div className={classes.section}>{children}</div>
    </Fold>
  );
}

export function PlainText(props: ComponentProps<typeof TextField>): ReactNode {
  return (
    <Field of={props.source}>
      <TextField {...props} />
    </Field>
  );
}

interface NameProps {
  label: string;
  description?: string;
  value: string;
  taken: readonly unknown[];
  /** Allows spaces and any letter. */
  isFree?: boolean;
  onChange(name: string): void;
}

/** A name that other parts refer to. It changes when the person has finished typing, and only to one that is allowed. */
export function NameInput({ value, taken, isFree, onChange, ...props }: NameProps): ReactNode {
  const { t } = useI18n();
  const [typed, setTyped] = useState<string>();
  const name = isFree ? (typed ?? value).trim() : (typed ?? value).trim().replace(/\s+/g, '-');
  function refusal(): string | undefined {
    if (name === value) return undefined;
    if (name === '') return t('Enter a name.');
    if (taken.includes(name) || name === '__proto__') return t('This name is taken. Choose another.');
    return isFree || isName(name) ? undefined : t('Use only the letters a to z, digits, “-” and “_”.');
  }
  const error = refusal();
  function commit(): void {
    if (error) return;
    if (name !== value) onChange(name);
    setTyped(undefined);
  }
  return (
    <TextInput
      {...props}
      flex={1}
      value={typed ?? value}
      error={error}
      onChange={(event) => setTyped(event.currentTarget.value)}
      onBlur={commit}
      onKeyDown={({ key }) => key === 'Enter' && commit()}
    />
  );
}

/** The same place, but other parts of the document can follow what is written there. */
export function followed(source: Source, follow: (value: unknown) => void): Source {
  return {
    ...source,
    set(value) {
      source.set(value);
      follow(value);
    },
  };
}

/** For a select. What the text names stays among the options, also if it is not on offer. */
export function withCurrent(
  source: Source,
  offered: SelectOption[],
): { options: SelectOption[]; value: string | undefined } {
  const value = source.value === undefined ? undefined : String(source.value);
  const isOffered = value === undefined || offered.some((option) => option.value === value);
  return { value, options: isOffered ? offered : [...offered, { value, label: value }] };
}
