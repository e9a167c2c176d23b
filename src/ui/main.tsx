import '@mantine/core/styles.css';
import { MantineProvider } from '@mantine/core';
import { StrictMode } from 'react';
import { createRoot } from 'react-dom/client';
import { ErrorBoundary } from './common/error-boundary.tsx';
import { QueryScope } from './live/query-scope.tsx';
import { SignIn } from './session/sign-in.tsx';
import { Shell } from './shell/shell.tsx';
import { cssVariables, theme } from './shell/theme.ts';

createRoot(document.getElementById('page') as HTMLElement).render(
  <StrictMode>
    <MantineProvider theme={theme} cssVariablesResolver={cssVariables} defaultColorScheme="auto">
      <ErrorBoundary>
        <QueryScope>
          <SignIn>
            <Shell />
          </SignIn>
        </QueryScope>
      </ErrorBoundary>
    </MantineProvider>
  </StrictMode>,
);
