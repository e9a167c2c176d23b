/** One line of the doctor's report. The message of any but `ok` says what to do. */
export interface Finding {
  check: string;
  /** `fail`: Batonflow cannot work, or may lose what it has recorded. `warn`: something needs a look. */
  level: 'ok' | 'warn' | 'fail';
  message: string;
}

const at =
  (level: Finding['level']) =>
  (check: string, message: string): Finding => ({ check, level, message });

export const ok = at('ok');
export const warn = at('warn');
export const fail = at('fail');
