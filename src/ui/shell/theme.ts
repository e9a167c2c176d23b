import { type CSSVariablesResolver, createTheme, type MantineThemeOverride } from '@mantine/core';

export const theme: MantineThemeOverride = createTheme({
  primaryColor: 'indigo',
  primaryShade: 7,
  defaultRadius: 'md',
  cursorType: 'pointer',
  respectReducedMotion: true,
  headings: { fontWeight: '600' },
  components: {
    Badge: { defaultProps: { variant: 'light', tt: 'none', fw: 600, flex: 'none' } },
    // A field with several errors gets them one to a line.
    InputWrapper: { styles: { error: { whiteSpace: 'pre-line' } } },
    // Clamping would silently change an amount. An error lets the person decide.
    NumberInput: { defaultProps: { clampBehavior: 'none', hideControls: true } },
    Textarea: { defaultProps: { autosize: true, minRows: 3 } },
  },
});

/** Our own colours, and a stronger grey and red than Mantine's, which are too faint for small text. */
export const cssVariables: CSSVariablesResolver = ({ colors }) => ({
  variables: {},
  light: {
    '--mantine-color-dimmed': '#646c75',
    '--mantine-color-error': colors.red[9],
    '--batonflow-list': colors.gray[0],
    '--batonflow-row-hover': colors.gray[1],
  },
  dark: {
    '--mantine-color-dimmed': '#a0a0a0',
    '--mantine-color-error': colors.red[4],
    '--batonflow-list': colors.dark[8],
    '--batonflow-row-hover': colors.dark[7],
  },
});
