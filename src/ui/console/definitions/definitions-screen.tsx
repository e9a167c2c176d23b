import type { ComponentType, ReactNode } from 'react';
import { useRoute } from '../../navigation/route.ts';
import { useSession } from '../../session/session.ts';
import { CalendarScreen } from './calendar/calendar-screen.tsx';
import { FormsScreen } from './forms/forms-screen.tsx';
import { PublishForm } from './forms/publish-form.tsx';
import { PoliciesScreen } from './policies/policies-screen.tsx';
import { PolicyEditor } from './policies/policy-editor.tsx';
import { type DefinitionKind, kindsFor, readSelection } from './route.ts';
import { TaskTypesScreen } from './task-types/task-types-screen.tsx';
import { PublishWorkflow } from './workflows/publish-workflow.tsx';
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
  const [, wanted, subject, name] = path;
  if (wanted === 'publish') {
    const base = readSelection(name, params);
    const key = JSON.stringify(base);
    if (subject === 'form' && session.may('tasks:configure')) return <PublishForm key={key} base={base} />;
    if (subject === 'policy' && session.may('documents:publish'))
      return <PolicyEditor key={key} base={base} />;
    if (subject === 'workflow' && session.may('documents:publish'))
      return <PublishWorkflow key={key} base={base} />;
  }
  const kinds = kindsFor(session);
  const current = kinds.find(({ kind }) => kind === wanted) ?? kinds[0];
  const Screen = current && screens[current.kind];
  return Screen && <Screen />;
}
