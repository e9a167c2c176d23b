import { capitalize, fileSize } from '../../i18n/formats.ts';
import type { I18n } from '../../i18n/i18n.tsx';

/** Translates a validator's message. A message from a workflow's own schema is shown as it is. */
export function translateIssue(message: string, { t, format }: I18n): string {
  const exact = (text: string): string => format.number(Number(text));
  const rules: [RegExp, (value: string) => string][] = [
    [
      /^(?:is required|must not be empty|must be (?:text|an object|an array)(?: or null)?)$/,
      () => t('This is required'),
    ],
    [/^must be true$/, () => t('Confirm this to go on')],
    [/^must be a number/, () => t('Enter a number')],
    [/^must be an integer/, () => t('Enter a whole number')],
    [/^must be at least (\S+)$/, (limit) => t('Must be at least {limit}', { limit: exact(limit) })],
    [/^must be at most (\S+)$/, (limit) => t('Must be at most {limit}', { limit: exact(limit) })],
    [/^must be more than (\S+)$/, (limit) => t('Must be more than {limit}', { limit: exact(limit) })],
    [/^must be less than (\S+)$/, (limit) => t('Must be less than {limit}', { limit: exact(limit) })],
    [/^must be a multiple of (\S+)$/, (step) => t('Must be a multiple of {step}', { step: exact(step) })],
    [
      /^must have at least (\d+) characters$/,
      (count) => t.count(Number(count), 'Use at least {count} character', 'Use at least {count} characters'),
    ],
    [
      /^must have at most (\d+) characters$/,
      (count) => t.count(Number(count), 'Use at most {count} character', 'Use at most {count} characters'),
    ],
    [
      /^must have at least (\d+) (?:items|fields)$/,
      (count) => t.count(Number(count), 'Needs at least {count} entry', 'Needs at least {count} entries'),
    ],
    [
      /^must have at most (\d+) (?:items|fields)$/,
      (count) => t.count(Number(count), 'Takes at most {count} entry', 'Takes at most {count} entries'),
    ],
    [/^must have at least \d+ items of/, () => t('An entry that is needed is missing')],
    [/^must have at most \d+ items of/, () => t('There are too many entries of one kind')],
    [/^must not hold the same item twice$/, () => t('Remove the entry that is there twice')],
    [/^must be a valid (?:idn-)?email$/, () => t('Enter an e-mail address, such as name@example.com')],
    [/^must be a valid (?:uri|url|iri)$/, () => t('Enter a web address, such as https://example.com')],
    [/^must not be before "(.*)"$/s, (field) => t('Cannot be before “{field}”', { field })],
    [/^must be a valid date$/, () => t('Enter a complete date')],
    [/^must be a valid time$/, () => t('Enter a complete time')],
    [/^must be a valid date-time$/, () => t('Enter a complete date and time')],
    [
      /^(?:is not in the expected format|must be a valid [\w-]+)$/,
      () => t('This is not in the expected format'),
    ],
    [/^must not be an empty file$/, () => t('This file is empty. Attach another')],
    [/^is not one of the choices$/, () => t('This cannot be chosen. Choose another')],
    [/^must be an attached file$/, () => t('Attach a file')],
    [/^is not a file that was uploaded/, () => t('This file is no longer available. Attach it again')],
    [/^must be a file of type/, () => t('This type of file is not accepted')],
    [
      /^must be a file of at most (\d+) bytes$/,
      (bytes) => t('The file may have at most {size}', { size: fileSize(Number(bytes), format.locale) }),
    ],
    [/^must (?:be one of |fit one of the choices|be true or false)/, () => t('Choose one of the options')],
    [/^must fit only one of the choices$/, () => t('Fill in only one of the options')],
    [/^must be "(.*)"$/, (value) => t('Must be “{value}”', { value })],
    [/^must be (-?[\d.]+)$/, (value) => t('Must be {value}', { value: exact(value) })],
    [/^(?:is not allowed|must be (?:false|null))$/, () => t('This is not allowed here')],
    [/^has answers that hide each other/, () => t('Two answers rule each other out. Clear one of them')],
    [/^is too large or too deeply nested/, () => t('This answer is too large')],
  ];
  for (const [pattern, translate] of rules) {
    const match = pattern.exec(message);
    if (match) return translate(match[1] ?? '');
  }
  return capitalize(message);
}
