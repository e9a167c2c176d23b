import type { ComponentType, ReactNode } from 'react';
import { Designer } from '../../designer/frame/designer.tsx';
import { useNavigate, useRoute } from '../../navigation/route.ts';
import { useSession } from '../../session/session.ts';
import { CalendarScreen } from './calendar/calendar-screen.tsx';
import { FormsScreen } from './forms/forms-screen.tsx';
import { PoliciesScreen } from './policies/policies-screen.tsx';
import { type DefinitionKind, definitionHref, designed, kindsFor, readSelection } from './route.ts';
import { TaskTypesScreen } from './task-types/task-types-screen.tsx';
import { WorkflowsScreen } from './workflows/workflows-screen.tsx';

const screens: Record<DefinitionKind, ComponentType> = {
  workflows: WorkflowsScreen,
  policies: PoliciesScreen,
  'task-types': TaskTypesScreen,
  forms: FormsScreen,
  calendar: CalendarScreen,
};

export function DefinitionsScreen(): ReactNode {
  const session = useSession();
  const { path, params } = useRoute();
  const navigate = useNavigate();
  const [, wanted, subject, name] = path;
  const design = designed.find(
    ({ kind, right }) => wanted === 'publish' && kind === subject && session.may(right),
  );
  if (design) {
    const base = readSelection(name, params);
    // A draft of something new has no page to go back to.
    const origin = base?.name.startsWith('new:') ? undefined : base;
    return (
      <Designer
        key={JSON.stringify([design.kind, base])}
        kind={design.kind}
        base={base}
        onClose={() => navigate(definitionHref([design.list], origin))}
        onPublished={(published) => navigate(definitionHref([design.list], published))}
      />
    );
  }
  const kinds = kindsFor(session);
  const current = kinds.find(({ kind }) => kind === wanted) ?? kinds[0];
  const Screen = current && screens[current.kind];
  return Screen && <Screen />;
}
