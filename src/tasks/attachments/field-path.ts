import type { Form, Path } from '../../forms/form.ts';

/** Text reads like `lines[2].receipt`, unless the form has a field of that very name. */
export function pathOf(form: Form, field: string | Path): Path {
  if (typeof field !== 'string') return field;
  if (Object.hasOwn(Object(form.jsonSchema.properties), field)) return [field];
  return [...field.matchAll(/\[(\d{1,9})\]|[^.[\]]+/g)].map(([name, index]) =>
    index ? Number(index) : name,
  );
}

/** Positions in lists do not count, since rows may be moved after a file is uploaded. */
export function isSameField(uploadedFor: Path, inAnswer: Path): boolean {
  const namesWholeList = typeof inAnswer.at(-1) === 'number' && uploadedFor.length === inAnswer.length - 1;
  return (
    (namesWholeList || uploadedFor.length === inAnswer.length) &&
    uploadedFor.every((key, index) =>
      typeof inAnswer[index] === 'number' ? /^\d+$/.test(String(key)) : String(key) === inAnswer[index],
    )
  );
}
