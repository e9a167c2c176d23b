import { useLocalStorage } from '@mantine/hooks';
import type { ColorScheme } from '../surface/surface.tsx';

/** Light, dark or as the device is. The choice stays on the device. */
export function useAppearance(): [ColorScheme, (scheme: ColorScheme) => void] {
  const [scheme, choose] = useLocalStorage<ColorScheme>({
    key: 'batonflow.appearance',
    defaultValue: 'auto',
    getInitialValueInEffect: false,
  });
  return [scheme, choose];
}
