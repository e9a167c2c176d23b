import { hasCode } from '../../core/errors.ts';
import type { Form } from '../form.ts';
import type { Work } from '../schema/work.ts';
import { slotsIn, templateOf } from '../templates.ts';
import type { Report } from './report.ts';

const maxExpressions = 2000;
const maxTemplatesLength = 100_000;

export function checkTemplates(form: Form, work: Work, report: Report): void {
  const slots = slotsIn(form, work);
  const text = slots.map(({ found }) => (typeof found === 'string' ? found : '')).join('');
  if (text.length > maxTemplatesLength || text.split('${').length - 1 > maxExpressions) {
    report(
      [],
      `The form's templates hold more than ${maxExpressions} expressions or ${maxTemplatesLength} characters`,
    );
    return;
  }
  for (const { found, kind, path } of slots) {
    if (typeof found !== 'string') continue;
    try {
      const { whole } = templateOf(form, found);
      if (!whole && kind === 'source') report(path, 'must be one expression that gives a list');
    } catch (error) {
      if (!hasCode(error, 'invalid_expression')) throw error;
      report(path, error.message);
    }
  }
}
