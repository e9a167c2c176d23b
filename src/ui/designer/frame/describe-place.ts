import { getOwn } from '../../../forms/json.ts';
import { valueAt } from '../../../yaml/edit-data.ts';
import type { DataPath } from '../../../yaml/problems.ts';
import { humanize } from '../../i18n/formats.ts';
import type { Translator } from '../../i18n/i18n.tsx';

/** The keys whose names would not tell people which setting is meant. An empty name leaves a key out. */
export function settingNames(t: Translator): Record<string, string> {
  return {
    assignTo: t('Who is asked'),
    when: t('Condition'),
    'ui:displayIf': t('When it is shown'),
    'ui:visibleTo': t('Who sees it'),
    'ui:notBefore': t('Cannot be before'),
    'ui:total': t('Show a total under the rows'),
    'ui:widget': t('Kind of field'),
    'ui:order': t('Order of the fields'),
    input: t('Input'),
    inputForm: t('Request form'),
    form: t('Form'),
    id: t('Id'),
    name: t('Name'),
    label: t('Name'),
    title: t('Title'),
    description: t('Description'),
    type: t('Kind'),
    required: t('Required fields'),
    default: t('Default'),
    enum: t('Choices'),
    dueDate: t('Time to answer'),
    remindAfter: t('Reminders'),
    escalate: t('Escalations'),
    expireAfter: t('Give up after'),
    quorum: t('How many must approve'),
    eligibleIf: t('Who may answer'),
    onRejection: t('If rejected'),
    onExpiry: t('If it expires'),
    onTimeout: t('If time runs out'),
    onExhausted: t('When no attempt is left'),
    otherwise: t('If no condition holds'),
    cases: t('Conditions'),
    startableBy: t('Who may start it'),
    concurrency: t('Most requests under way at once'),
    state: t('Status for the requester'),
    compensate: t('Undo with'),
    exclude: t('People who may not answer'),
    onError: t('If it fails'),
    next: t('Next step'),
    target: t('What to do'),
    payload: t('What to send'),
    contextData: t('What they see'),
    taskType: t('Task type'),
    policy: t('Approval policy'),
    sample: t('Sample request'),
    steps: t('Steps'),
    stages: t('Stages'),
    oneOf: t('Choices'),
    format: t('Kind'),
    minimum: t('Lowest value'),
    maximum: t('Highest value'),
    'ui:title': t('Title'),
    'ui:decision': t('Which answer approves'),
    'ui:reason': t('Tell the requester this as the reason'),
    parallel: t('At the same time as the stage before'),
    excludeRequester: t('The requester may not answer'),
    distinctApprovers: t('A different person at each stage'),
    result: t('Result'),
    jsonSchema: '',
    uiSchema: '',
    defaultValues: '',
    properties: '',
    items: '',
    branches: '',
    roles: '',
    users: '',
  };
}

function textOf(holder: unknown, ...keys: string[]): string | undefined {
  return keys
    .map((key) => getOwn(holder, key))
    .find((value): value is string => typeof value === 'string' && value.trim() !== '');
}

/** Says where a path leads, as the visual view names it: Step “Manager approval” › Who is asked. */
export function describePlace(t: Translator, data: unknown, path: DataPath): string {
  const settings = settingNames(t);
  let parts: string[] = [];
  /** The schema of the form, or of the field, that the path has reached. */
  let schema: unknown;
  let isAmongFields = false;
  path.forEach((key, index) => {
    const [holder, value] = [valueAt(data, path.slice(0, index)), valueAt(data, path.slice(0, index + 1))];
    const previous = path[index - 1];
    const isField = previous === 'properties' || (isAmongFields && !/^(ui:|items$)/.test(String(key)));
    if (typeof key === 'number') {
      const number = key + 1;
      const name = textOf(value, 'label', 'name');
      if (previous === 'stages')
        parts.splice(-1, 1, name ? t('Stage “{name}”', { name }) : t('Stage {number}', { number }));
      if (previous === 'cases') parts.splice(-1, 1, t('Path {number}', { number }));
      if (previous !== 'steps' && path[index - 2] !== 'branches') return;
      const step = name ?? humanize(textOf(value, 'id') ?? '');
      // A step's name is enough to find it, whichever branch it is in.
      parts = [step ? t('Step “{name}”', { name: step }) : t('Step {number}', { number })];
    } else if (isField) {
      schema = previous === 'properties' ? value : getOwn(getOwn(schema, 'properties'), key);
      parts.push(t('Field “{name}”', { name: textOf(schema, 'title') ?? humanize(key) }));
    } else if (key === 'to' && getOwn(holder, 'type') === 'reply') {
      parts.push(t('Reply to'));
    } else {
      isAmongFields = key === 'uiSchema' || key === 'defaultValues' || (isAmongFields && key === 'items');
      if (isAmongFields) schema = key === 'items' ? getOwn(schema, key) : getOwn(holder, 'jsonSchema');
      parts.push(
        Object.hasOwn(settings, key) ? (settings[key] ?? '') : humanize(key.replace(/^(ui:|x-)/, '')),
      );
    }
  });
  return parts.filter(Boolean).join(' › ');
}
