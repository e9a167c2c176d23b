import type {
  RequestDetails,
  RequestStage,
  RequestStatus,
  RequestSummary,
} from '../../client/resources/requests.ts';
import type { StatusLabel } from '../common/feedback/tag.tsx';
import { humanize } from '../i18n/formats.ts';
import type { Translator } from '../i18n/i18n.tsx';
import { workflowTitleOf } from '../runs/labels.ts';
import type { Localizer } from '../session/session.ts';
import { formatPerson } from '../task/labels.ts';

const maxNamed = 5;

export const undecidedStatuses: readonly RequestStatus[] = [
  'needs_reply',
  'needs_attention',
  'waiting',
  'in_progress',
];

/** Only an approval is green: a request that has merely ended may have ended in a no. */
export function requestStatusLabels(t: Translator): Record<RequestStatus, StatusLabel> {
  return {
    needs_reply: { label: t('Reply needed'), tone: 'warning' },
    needs_attention: { label: t('Held up'), tone: 'warning' },
    waiting: { label: t('Waiting'), tone: 'accent' },
    in_progress: { label: t('In progress'), tone: 'accent' },
    approved: { label: t('Approved'), tone: 'success' },
    rejected: { label: t('Rejected'), tone: 'danger' },
    completed: { label: t('Finished'), tone: 'neutral' },
    expired: { label: t('Expired'), tone: 'warning' },
    withdrawn: { label: t('Withdrawn'), tone: 'neutral' },
    canceled: { label: t('Canceled'), tone: 'neutral' },
    failed: { label: t('Failed'), tone: 'danger' },
  };
}

export function requestStatusLabel(
  t: Translator,
  { status, queued, restartedAs }: RequestSummary,
): StatusLabel {
  if (restartedAs) return { label: t('Restarted'), tone: 'neutral' };
  return queued && status === 'in_progress'
    ? { label: t('In line'), tone: 'accent' }
    : requestStatusLabels(t)[status];
}

export function requestTitle(request: RequestSummary): string {
  return request.title ?? workflowTitleOf(request);
}

/** The first few, and how many more there are. */
export function firstOf(t: Translator, names: string[]): string[] {
  const rest = names.length - maxNamed;
  return rest > 0 ? [...names.slice(0, maxNamed), t.count(rest, '1 other', '{count} others')] : names;
}

/** As in "Ann Okafor or anyone in the role Finance". */
export function describeHolders(
  { t, format, nameOf }: Localizer,
  { users, roles, requesterManager }: NonNullable<RequestStage['with']>,
): string {
  const named = [
    ...(requesterManager ? [t('your manager')] : []),
    ...users.map(nameOf),
    ...roles.map((role) => t('anyone in the role {role}', { role: humanize(role) })),
  ];
  return format.list(firstOf(t, named), 'disjunction');
}

/** Who gave the yes or the no that decided the request. */
function deciderOf(localizer: Localizer, { stages, round, status }: RequestDetails): string | undefined {
  const last = stages
    .flatMap((stage) => (stage.round === round && stage.status === status ? stage.votes : []))
    .filter(({ outcome }) => outcome === status)
    .sort((one, other) => Date.parse(one.at) - Date.parse(other.at))
    .at(-1);
  return last && formatPerson(localizer, last.userId, last.onBehalfOf);
}

/** How the request ended, in a sentence. Undefined while it is undecided. */
export function describeOutcome(localizer: Localizer, request: RequestDetails): string | undefined {
  const { t, nameOf } = localizer;
  const name = deciderOf(localizer, request);
  const actor = request.cancellation?.actor;
  const texts: Partial<Record<RequestStatus, string>> = {
    approved: name ? t('{name} approved this request.', { name }) : t('This request was approved.'),
    rejected: name ? t('{name} rejected this request.', { name }) : t('This request was rejected.'),
    completed: t('This request has finished.'),
    expired: t('This request expired before anyone decided it.'),
    withdrawn: t('You withdrew this request.'),
    canceled: actor?.userId
      ? t('{name} canceled this request.', { name: nameOf(actor.userId) })
      : t('This request was canceled.'),
    failed: t('This request could not be carried out. An administrator can see why.'),
  };
  return texts[request.status];
}

/** Why a withdrawal or an amendment is not possible. */
export function describeClosure(localizer: Localizer, request: RequestDetails): string {
  const { t } = localizer;
  const outcome = describeOutcome(localizer, request);
  return outcome
    ? t('{outcome} It can no longer be changed.', { outcome })
    : t('This request cannot be changed now. Someone may have just answered it.');
}
