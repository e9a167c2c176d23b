import type { KnownDefinitions } from '../../../documents/document-scope.ts';
import { type ValueChoice, valuesAt } from '../../../documents/values.ts';
import { getOwn, isObject, memoize } from '../../../forms/json.ts';
import type { Localizer } from '../../session/session.ts';
import { describeCondition } from '../pickers/conditions/describe-condition.ts';
import type { Flow } from './flow.ts';

/** Values, and what they were worked out from. An edit elsewhere leaves all of that as it is. */
const remembered = memoize((_user: object) => ({ sources: [] as unknown[], values: [] as ValueChoice[] }));

/** The condition of a decision's case, in words. It looks only at the steps that the condition names. */
export function caseInWords(
  written: unknown,
  flow: Flow,
  known: KnownDefinitions,
  localizer: Localizer,
): string {
  if (!isObject(written) || typeof written.when !== 'string') return '';
  const named = [...written.when.matchAll(/\bsteps\??(?:\.(\w+)|\.?\[['"](.*?)['"]\])/g)].flatMap(
    ([, plain, quoted]) => flow.byKey.get(`step:${plain ?? quoted}`)?.step?.fields ?? [],
  );
  const [input, inputForm, signals] = ['input', 'inputForm', 'signals'].map((key) =>
    getOwn(flow.document, key),
  );
  const sources = [known, input, inputForm, signals, ...named];
  // The cases that read only the request share theirs.
  const memory = remembered(named.length > 0 ? written : known);
  if (sources.length !== memory.sources.length || sources.some((each, at) => each !== memory.sources[at])) {
    const steps = [...new Set(named)].map((step) => ({ ...(step as object), next: undefined }));
    const excerpt = { input, inputForm, signals, steps: [...steps, { type: 'decision' }] };
    Object.assign(memory, { sources, values: valuesAt(excerpt, ['steps', steps.length], known) });
  }
  return describeCondition(localizer, written.when, memory.values);
}
