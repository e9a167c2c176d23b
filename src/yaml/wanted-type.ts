const group = 'must hold settings, each on a line of its own as "name: value"';

/** What to tell someone who wrote a value of another type. */
export const wantedType: Record<string, string> = {
  array: 'must be a list. Write it as [one, another], or each item on a line that begins with "- "',
  boolean: 'must be true or false, without quotes',
  int: 'must be a whole number, such as 2',
  number: 'must be a number, without quotes or separators',
  object: group,
  record: group,
  string: 'must be text. Put it in quotes',
};
