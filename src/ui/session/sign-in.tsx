import type { ReactNode } from 'react';
import { Loaded } from '../common/loaded.tsx';
import { useDemoUsers } from './demo.ts';
import { DemoSignIn } from './demo-sign-in.tsx';
import { SessionProvider } from './session-provider.tsx';

/** Shows its children once it is known who is here. */
export function SignIn({ children }: { children: ReactNode }): ReactNode {
  return (
    <Loaded query={useDemoUsers()}>
      {(users) =>
        users ? (
          <DemoSignIn users={users}>{children}</DemoSignIn>
        ) : (
          <SessionProvider>{children}</SessionProvider>
        )
      }
    </Loaded>
  );
}
