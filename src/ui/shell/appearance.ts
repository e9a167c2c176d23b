import { useLocalStorage } from '@mantine/hooks';
import type { ColorScheme } from '../theme/theme-provider.tsx';

/** The colour scheme, stored on the device. */
export function useAppearance(): [ColorScheme, (scheme: ColorScheme) => void] {
  const [scheme, choose] = useLocalStorage<ColorScheme>({
    key: 'batonflow.appearance',
    defaultValue: 'auto',
    getInitialValueInEffect: false,
  });
  return [scheme, choose];
}
