import { useSessionStorage } from '@mantine/hooks';
import { type ReactNode, useRef } from 'react';
import { QueryScope } from '../live/query-scope.tsx';
import { navigate, type Route, readRoute, type View } from '../navigation/route.ts';
import { type DemoUser, demoKeyOf } from './demo.ts';
import { SessionProvider } from './session-provider.tsx';
import { UserPicker } from './user-picker.tsx';

/** The choice is kept per tab, so that two tabs can be two people. */
export function DemoSignIn({ users, children }: { users: DemoUser[]; children: ReactNode }): ReactNode {
  const [chosen, choose] = useSessionStorage({
    key: 'batonflow.demo-user',
    defaultValue: '',
    getInitialValueInEffect: false,
  });
  const leftOff = useRef(new Map<DemoUser, Route>());
  const current = users.find((user) => demoKeyOf(user) === chosen);
  if (!current) return <UserPicker users={users} onPick={(user) => choose(demoKeyOf(user))} />;

  const switchTo = (user: DemoUser, view?: View): void => {
    leftOff.current.set(current, readRoute(location.hash));
    const last = leftOff.current.get(user);
    navigate(last && (!view || last.view === view) ? last : { view });
    choose(demoKeyOf(user));
  };
  return (
    <QueryScope key={chosen}>
      <SessionProvider demo={{ users, current, switchTo }}>{children}</SessionProvider>
    </QueryScope>
  );
}
