import { Fragment, type ReactNode } from 'react';
import classes from './values.module.css';
import { humanize } from './words.ts';

/** The parts of a JSON Schema that give a value its words. */
interface Labels {
  title?: string;
  const?: unknown;
  properties?: Record<string, Labels>;
  items?: Labels;
  oneOf?: Labels[];
  anyOf?: Labels[];
}

export function isBlank(value: unknown): boolean {
  return (
    value === undefined ||
    value === null ||
    value === '' ||
    (typeof value === 'object' && Object.keys(value).length === 0)
  );
}

/** Any JSON value as labels and text. */
export function Values({ value, schema }: { value: unknown; schema?: Labels | null }): ReactNode {
  if (isBlank(value)) return <span className={classes.text}>None</span>;
  if (Array.isArray(value)) {
    return (
      <ul className={classes.items}>
        {value.map((item, position) => (
          // biome-ignore lint/suspicious/noArrayIndexKey: the items have no identity and no state
          <li key={position}>
            <Values value={item} schema={schema?.items} />
          </li>
        ))}
      </ul>
    );
  }
  if (typeof value === 'object') {
    const fields = new Map(Object.entries(value as object));
    const properties = new Map(Object.entries(schema?.properties ?? {}));
    const inFormOrder = [...new Set([...properties.keys(), ...fields.keys()])].filter((name) =>
      fields.has(name),
    );
    return (
      <dl className={classes.fields}>
        {inFormOrder.map((name) => (
          <Fragment key={name}>
            <dt>{properties.get(name)?.title ?? humanize(name)}</dt>
            <dd>
              <Values value={fields.get(name)} schema={properties.get(name)} />
            </dd>
          </Fragment>
        ))}
      </dl>
    );
  }
  const choice = (schema?.oneOf ?? schema?.anyOf)?.find((option) => option.const === value);
  return <span className={classes.text}>{choice?.title ?? String(value)}</span>;
}
