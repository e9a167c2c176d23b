import {
  BellRing,
  CircleCheck,
  CircleQuestionMark,
  CircleX,
  ClipboardList,
  GitFork,
  Hourglass,
  Lock,
  type LucideIcon,
  Plug,
  Reply,
  Send,
  Split,
  Undo2,
  UserCheck,
} from 'lucide-react';
import type { Fields } from '../../../documents/steps/step-type.ts';
import type { Tone } from '../../common/feedback/tag.tsx';
import { humanize } from '../../i18n/formats.ts';
import type { Translator } from '../../i18n/i18n.tsx';

/** How a type of step is shown. */
export interface StepKind {
  icon: LucideIcon;
  tone: Tone;
  name(t: Translator): string;
  /** A sentence for someone who is choosing a step to insert. */
  description(t: Translator): string;
}

const stepKinds = {
  approval: {
    icon: UserCheck,
    tone: 'accent',
    name: (t) => t('Approval'),
    description: (t) => t('People approve or reject, in one or more stages.'),
  },
  task: {
    icon: ClipboardList,
    tone: 'accent',
    name: (t) => t('Task'),
    description: (t) => t('Someone fills in a form, or confirms that a job is done.'),
  },
  decision: {
    icon: Split,
    tone: 'warning',
    name: (t) => t('Condition'),
    description: (t) => t('Go different ways, depending on a value.'),
  },
  call: {
    icon: Plug,
    tone: 'neutral',
    name: (t) => t('Action'),
    description: (t) => t('Have a system do something, and wait for its result.'),
  },
  dispatch: {
    icon: Send,
    tone: 'neutral',
    name: (t) => t('Message'),
    description: (t) => t('Tell a system something, and go on at once.'),
  },
  timer: {
    icon: Hourglass,
    tone: 'neutral',
    name: (t) => t('Pause'),
    description: (t) => t('Wait for some time, or until a date.'),
  },
  wait: {
    icon: BellRing,
    tone: 'neutral',
    name: (t) => t('Wait for a signal'),
    description: (t) => t('Wait until another system reports something.'),
  },
  reply: {
    icon: Reply,
    tone: 'neutral',
    name: (t) => t('Reply'),
    description: (t) => t('Answer the system that sent a signal, and go on at once.'),
  },
  fork: {
    icon: GitFork,
    tone: 'warning',
    name: (t) => t('In parallel'),
    description: (t) => t('Do several things at the same time.'),
  },
  complete: {
    icon: CircleCheck,
    tone: 'success',
    name: (t) => t('Finish'),
    description: (t) => t('End here.'),
  },
  fail: {
    icon: CircleX,
    tone: 'danger',
    name: (t) => t('Stop with an error'),
    description: (t) => t('End as failed, and undo what can be undone.'),
  },
  compensate: {
    icon: Undo2,
    tone: 'neutral',
    name: (t) => t('Undo earlier steps'),
    description: (t) => t('Undo the actions so far, and go on.'),
  },
  keep: {
    icon: Lock,
    tone: 'neutral',
    name: (t) => t('Keep what is done'),
    description: (t) => t('The actions so far are never undone, whatever happens later.'),
  },
} satisfies Record<string, StepKind>;

const unknownKind: StepKind = {
  icon: CircleQuestionMark,
  tone: 'danger',
  name: (t) => t('Unknown step'),
  description: (t) => t('This kind of step does not exist.'),
};

/** Takes a step's `type` as it is written. */
export function kindOf(type: unknown): StepKind {
  return typeof type === 'string' && Object.hasOwn(stepKinds, type)
    ? stepKinds[type as keyof typeof stepKinds]
    : unknownKind;
}

/** What people call a step: its label, or else its id in words. */
export function stepLabel({ label, id, type }: Fields, t: Translator): string {
  if (typeof label === 'string' && label.trim()) return label;
  return typeof id === 'string' && id.trim() ? humanize(id) : kindOf(type).name(t);
}
