import { type FieldIssue, formatPath, quote } from '../../core/errors.ts';
import type { Path } from '../form.ts';
import { entriesOf, getOwn } from '../json.ts';
import { displayWidgets } from '../locks.ts';
import { nearest } from './spelling.ts';

const builtIn = [
  ...displayWidgets,
  ...`alt-date alt-datetime checkbox checkboxes color date date-time datetime email file hidden money number password
    person radio range select text textarea time updown uri url`.split(/\s+/),
];

const maxWarnings = 50;

/**
 * Names the widgets that the inbox does not have. They are no errors, since a host registers its own in the browser,
 * where the server cannot see them. `holder` is a form, or a document with forms in it.
 */
export function unknownWidgetsIn(holder: object): FieldIssue[] {
  const warnings: FieldIssue[] = [];
  function check(widget: unknown, path: Path): void {
    const isKnown = typeof widget === 'string' && (builtIn.includes(widget) || widget.startsWith('x-'));
    if (widget === undefined || isKnown || warnings.length === maxWarnings) return;
    const meant = typeof widget === 'string' && nearest(widget.replace(/widget$/i, ''), builtIn);
    const advice = meant ? `Write "${meant}"` : 'A name that begins with "x-" is taken for one of your own';
    const message = `${quote(widget)} is not a built-in widget, so the field gets its default one unless your page registers it. ${advice}`;
    warnings.push({ path: formatPath(path), message });
  }
  function visit(ui: unknown, path: Path): void {
    for (const [key, value] of Array.isArray(ui) ? ui.entries() : entriesOf(ui)) {
      if (key === 'ui:widget') check(value, [...path, key]);
      else if (key === 'ui:options') check(getOwn(value, 'widget'), [...path, key, 'widget']);
      else visit(value, [...path, key]);
    }
  }
  visit(holder, []);
  return warnings;
}
