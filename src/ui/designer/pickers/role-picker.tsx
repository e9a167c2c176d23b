import { Users } from 'lucide-react';
import type { ReactNode } from 'react';
import { foldText } from '../../../core/text.ts';
import { humanize } from '../../i18n/formats.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { useCatalog } from '../catalog.ts';
import { type PillOption, PillPicker } from './pill-picker.tsx';

interface RoleOptions {
  options: PillOption<string>[];
  optionOf(role: string): PillOption<string>;
  /** A role by the name that was typed, since not every directory can list all its roles. */
  fromText(text: string): PillOption<string>[];
}

export function useRoleOptions(): RoleOptions {
  const { t } = useI18n();
  const { roles, isLoading } = useCatalog();
  const options = roles.map(({ id, label }) => ({ value: id, label, icon: Users, note: t('Role') }));
  return {
    options,
    optionOf: (role) =>
      options.find(({ value }) => value === role) ?? { value: role, label: humanize(role), icon: Users },
    fromText(text) {
      const known = options.filter(({ value, label }) =>
        [value, label].map(foldText).includes(foldText(text)),
      );
      if (known.length > 0 || isLoading || text.includes('${')) return known;
      return [{ value: text, label: t('The role “{name}”', { name: text }), icon: Users }];
    },
  };
}

interface Props {
  label?: string;
  description?: string;
  placeholder?: string;
  error?: string;
  value: readonly string[];
  onChange(roles: string[]): void;
}

export function RolePicker({ label, value, onChange, ...props }: Props): ReactNode {
  const { t } = useI18n();
  const { options, optionOf, fromText } = useRoleOptions();
  return (
    <PillPicker
      label={label ?? t('Roles')}
      placeholder={t('Choose roles')}
      {...props}
      {...{ options, fromText }}
      chosen={value.map(optionOf)}
      onAdd={(role) => onChange([...value, role])}
      onRemove={(role) => onChange(value.filter((other) => other !== role))}
    />
  );
}
