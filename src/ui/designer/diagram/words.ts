import type { Fields } from '../../../documents/steps/step-type.ts';
import { attempt, entriesOf, getOwn, listOf, objectOf } from '../../../forms/json.ts';
import { capitalize, humanize } from '../../i18n/formats.ts';
import type { Translator } from '../../i18n/i18n.tsx';
import type { Localizer } from '../../session/session.ts';
import type { Catalog } from '../catalog.ts';
import { describeTime, readTime } from '../pickers/time.ts';
import { caseInWords } from './conditions.ts';
import type { Flow, FlowEdge } from './flow.ts';
import { kindOf } from './step-kinds.ts';

// What cards and edges say. A half-written document may have anything in any field.

/** A written text, with each value in it named in braces. */
function inWords(written: unknown): string {
  if (typeof written !== 'string' && typeof written !== 'number') return '';
  return String(written)
    .slice(0, 300)
    .replace(/\$\{([^}]*)\}/g, (_, expression: string) => {
      const name = /^[\w.\s[\]'"-]*?([\w-]+)['"\]\s]*$/.exec(expression)?.[1];
      return `{${name ? humanize(name) : '…'}}`;
    });
}

function namesIn(written: unknown, nameOf: (name: string) => string): string[] {
  return [written ?? []]
    .flat()
    .slice(0, 6)
    .flatMap((name) =>
      typeof name !== 'string' || !name ? [] : name.includes('${') ? inWords(name) : nameOf(name),
    );
}

/** Who is asked by a task or a stage. Empty if it names no one. */
export function whoIsAsked({ assignTo }: Fields, { t, format, nameOf }: Localizer): string {
  return format.list(
    [
      ...(getOwn(assignTo, 'requesterManager') ? [t('The requester’s manager')] : []),
      ...namesIn(getOwn(assignTo, 'users'), nameOf),
      ...namesIn(getOwn(assignTo, 'roles'), humanize),
    ],
    'disjunction',
  );
}

export function stagesOf({ type, stages }: Fields): Fields[] {
  return type === 'approval' ? listOf(stages).map(objectOf) : [];
}

/** One line about a step. */
export function summaryOf(fields: Fields, localizer: Localizer, catalog?: Catalog): string {
  const { t } = localizer;
  return detailOf(fields, localizer, catalog) || kindOf(fields.type).name(t);
}

function detailOf(fields: Fields, localizer: Localizer, catalog: Catalog | undefined): string {
  const { t, format } = localizer;
  const named = (field: string): string => format.list(namesIn(fields[field], humanize), 'disjunction');
  switch (fields.type) {
    case 'approval': {
      const name = catalog?.policies.find((each) => each.name === fields.policy)?.title ?? named('policy');
      if (name) return t('Policy: {name}', { name });
      return t.count(stagesOf(fields).length, 'Approval in 1 stage', 'Approval in {count} stages');
    }
    case 'task': {
      const type =
        catalog?.taskTypes.find((each) => each.taskType === fields.taskType)?.name ?? named('taskType');
      return whoIsAsked(fields, localizer) || type || t('No one is asked yet');
    }
    case 'call':
    case 'dispatch':
      return (
        catalog?.operations.find(({ id }) => id === fields.target)?.title ||
        named('target') ||
        t('Nothing is chosen yet')
      );
    case 'wait':
      return named('signal') && t('Waits for: {signal}', { signal: named('signal') });
    case 'timer': {
      const { duration, until } = fields;
      if (readTime(duration, [])?.unit)
        return t('Goes on {when}', { when: describeTime(localizer, duration, []) });
      if (until === undefined)
        return inWords(duration) && t('Waits {duration}', { duration: inWords(duration) });
      const time = inWords(until);
      return t('Waits until {time}', {
        time: (/^\d{4}-/.test(time) && attempt(() => format.instant(time))) || time,
      });
    }
    case 'decision':
      return t.count(listOf(fields.cases).length, '1 condition', '{count} conditions');
    case 'fork':
      return t.count(entriesOf(fields.branches).length, '1 branch', '{count} parallel branches');
    case 'fail':
      return inWords(fields.message);
    default:
      return '';
  }
}

/** One line about how a run of the document starts. */
export function startSummaryOf({ inputForm, input }: Fields, t: Translator): string {
  if (typeof inputForm === 'string') return t('Form: {name}', { name: humanize(inputForm) });
  const { length } = entriesOf(getOwn(getOwn(inputForm, 'jsonSchema') ?? input, 'properties'));
  return length > 0 ? t.count(length, 'A form with 1 field', 'A form with {count} fields') : t('No form');
}

export function joinLabelOf({ join }: Fields, t: Translator): string {
  if (join === 'first_success') return t('When one is done');
  return join === 'first_failure' ? t('When all are done, or one fails') : t('When all are done');
}

/** When an edge is taken. A step's only way on needs no words. */
export function wayOf(
  edge: FlowEdge,
  flow: Flow,
  catalog: Catalog,
  localizer: Localizer,
): string | undefined {
  const [field, index = 0] = edge.link?.field ?? [];
  const written = field === 'cases' && getOwn(edge.from.step?.fields.cases, index);
  return capitalize(caseInWords(written, flow, catalog, localizer)) || edgeLabelOf(edge, localizer);
}

/** As `wayOf`, without reading a condition. */
export function edgeLabelOf({ from, link, branch }: FlowEdge, { t }: Localizer): string | undefined {
  if (branch !== undefined) return humanize(branch);
  if (!link || !from.step) return undefined;
  const { fields, edges } = from.step;
  switch (link.field[0]) {
    case 'cases':
      return t('No condition yet');
    case 'otherwise':
      return t('Otherwise');
    case 'onRejection':
      return t('Rejected');
    case 'onTimeout':
      return t('Timed out');
    case 'onExpiry':
      return t('Expired');
    case 'onError':
      return t('Failed');
  }
  if (edges.length === 1) return undefined;
  if (fields.onRejection !== undefined) return t('Approved');
  if (fields.type === 'task') return t('Answered');
  return fields.type === 'wait' ? t('Received') : t('Succeeded');
}
