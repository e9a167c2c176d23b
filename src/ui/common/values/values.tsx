import { Button } from '@mantine/core';
import { createContext, type ReactNode, use, useState } from 'react';
import type { Task } from '../../../client/resources/tasks.ts';
import { canonicalJson, getOwn, isObject } from '../../../forms/json.ts';
import type { Labels } from '../../../lookups/lookup.ts';
import { humanize } from '../../i18n/formats.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { changesBetween } from './changes.ts';
import { BackendContext, type FormBackend, noBackend, useTaskBackend } from './form-backend.ts';
import { ListTotals } from './list-totals.tsx';
import { SingleValue } from './single-value.tsx';
import { ValueSchema } from './value-schema.ts';
import classes from './values.module.css';

/** A value, with the labels that its look-ups had when it was entered. */
interface Entered {
  value: unknown;
  labels?: Labels | null;
}

interface ValuesProps extends Entered {
  /** The form in which it was entered. */
  form?: { jsonSchema?: object | null; uiSchema?: object | null } | null;
  backend?: FormBackend;
  /** Shows only the beginning of whatever is long, until the reader asks for more. */
  brief?: boolean;
  /** An earlier version. Only what differs from it is shown, as it was and as it is. */
  before?: Entered;
}

interface PartProps<Value = unknown> {
  value: Value;
  schema: ValueSchema;
  /** Of a list: its other version. The items that this lacks are marked. */
  other?: unknown;
}

const Options = createContext<{ labels?: Labels | null; brief?: boolean }>({});

const maxColumns = 6;
const briefTextLength = 600;

export function isBlank(value: unknown): boolean {
  if (typeof value === 'object' && value !== null) return Object.keys(value).length === 0;
  return value === undefined || value === null || value === '';
}

/** Shows any JSON value as labels and text, the way its form did if it has one. */
export function Values({ value, labels, form, backend = noBackend, brief, before }: ValuesProps): ReactNode {
  const schema = new ValueSchema(form?.jsonSchema, form?.uiSchema);
  return (
    <div className={classes.values}>
      <BackendContext value={backend}>
        <Options value={{ labels, brief }}>
          {before ? (
            <Changes value={value} schema={schema} before={before} />
          ) : (
            <Part value={value} schema={schema} />
          )}
        </Options>
      </BackendContext>
    </div>
  );
}

/** `Values` for data that was entered in the task's form. */
export function FormValues({ task, ...entered }: Entered & { task: Task | undefined }): ReactNode {
  return <Values {...entered} form={task?.form} backend={useTaskBackend(task)} />;
}

function Part({ value, schema, other }: PartProps): ReactNode {
  const { t } = useI18n();
  const { labels, brief } = use(Options);
  if (isBlank(value)) return <span className={classes.none}>{t('None')}</span>;
  if (Array.isArray(value)) return <List value={value} schema={schema} other={other} />;
  if (isObject(value)) return <Fields value={value} schema={schema} />;
  const single = (
    <span className={classes.text}>
      <SingleValue value={value} schema={schema} labels={labels ?? undefined} />
    </span>
  );
  const isLong =
    typeof value === 'string' && value.length > briefTextLength && !/^(data|https?):/.test(value);
  if (!brief || !isLong || schema.widget === 'password') return single;
  return <LongText text={value}>{single}</LongText>;
}

function LongText({ text, children }: { text: string; children: ReactNode }): ReactNode {
  const { t } = useI18n();
  const [isWhole, setWhole] = useState(false);
  return (
    <>
      {isWhole ? children : <span className={classes.text}>{text.slice(0, briefTextLength / 2)}…</span>}{' '}
      <Button variant="subtle" size="compact-sm" onClick={() => setWhole(!isWhole)}>
        {isWhole ? t('Show less') : t('Show all')}
      </Button>
    </>
  );
}

/** The first of the items, and a button for more. The deeper a brief value lies, the fewer it begins with. */
function useFirst<Item>(items: Item[], { path }: ValueSchema, briefCount: number): [Item[], ReactNode] {
  const { t } = useI18n();
  const first = path.some((key) => typeof key === 'number') || path.length > 2 ? briefCount / 2 : briefCount;
  const [count, setCount] = useState(use(Options).brief ? first : 100);
  const more = items.length > count && (
    <Button variant="subtle" size="compact-sm" mt={4} onClick={() => setCount(count * 5)}>
      {t('Show more ({count} left)', { count: items.length - count })}
    </Button>
  );
  return [items.slice(0, count), more];
}

const isWide = (value: unknown): boolean => Array.isArray(value) && value.some(isObject);

function Fields({ value, schema }: PartProps<Record<string, unknown>>): ReactNode {
  const names = schema
    .ordered(Object.keys(value))
    .filter((name) => value[name] !== null || !schema.field(name).isNull);
  const [shown, more] = useFirst(names, schema, 20);
  return (
    <>
      <dl className={classes.fields}>
        {shown.map((name) => {
          const field = schema.field(name);
          return (
            <div key={name} data-wide={isWide(value[name]) || undefined}>
              <dt>{field.title ?? humanize(name)}</dt>
              <dd>
                <Part value={value[name]} schema={field} />
              </dd>
            </div>
          );
        })}
      </dl>
      {more}
    </>
  );
}

function List({ value, schema, other }: PartProps<unknown[]>): ReactNode {
  const [shown, more] = useFirst(value, schema, 10);
  const columns = columnsOf(shown);
  const kept = Array.isArray(other) && new Set(other.map(canonicalJson));
  const marks = shown.map((item) => (kept && !kept.has(canonicalJson(item))) || undefined);
  return (
    <>
      {columns ? (
        <Table value={shown} columns={columns} schema={schema} marks={marks} />
      ) : (
        <ul className={classes.items}>
          {shown.map((item, position) => (
            // biome-ignore lint/suspicious/noArrayIndexKey: the items have no identity
            <li key={position} data-changed={marks[position]}>
              <Part value={item} schema={schema.item(position)} />
            </li>
          ))}
        </ul>
      )}
      {more}
      <ListTotals rows={value} schema={schema} />
    </>
  );
}

/** Returns undefined unless the items are flat objects with few distinct fields. */
function columnsOf(items: unknown[]): string[] | undefined {
  if (!items.every(isObject) || items.some((item) => Object.values(item).some(isNested))) return undefined;
  const columns = [...new Set(items.flatMap(Object.keys))];
  return columns.length > 0 && columns.length <= maxColumns ? columns : undefined;
}

function isNested(value: unknown): boolean {
  return Array.isArray(value) ? value.some((item) => typeof item === 'object') : isObject(value);
}

/** In a narrow container each row becomes a block, and each cell shows its column's name. */
function Table(props: PartProps<unknown[]> & { columns: string[]; marks: (true | undefined)[] }): ReactNode {
  const { value, columns, schema: list, marks } = props;
  const schema = list.item(0);
  const heads = schema.ordered(columns).map((name) => {
    const field = schema.field(name);
    const isNumber =
      field.widget === 'money' ||
      (!field.setting('lookup') && value.every((row) => typeof (getOwn(row, name) ?? 0) === 'number'));
    return { name, title: field.title ?? humanize(name), isNumber: isNumber || undefined };
  });
  return (
    <div className={classes.tableRoom}>
      <table className={classes.table} data-many={heads.length > 3 || undefined}>
        <thead>
          <tr>
            {heads.map(({ name, title, isNumber }) => (
              <th key={name} scope="col" data-number={isNumber}>
                {title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {value.map((row, position) => (
            // biome-ignore lint/suspicious/noArrayIndexKey: the rows have no identity
            <tr key={position} data-changed={marks[position]}>
              {heads.map(({ name, title, isNumber }) => (
                <td key={name} data-title={title} data-number={isNumber}>
                  {!isBlank(getOwn(row, name)) && (
                    <Part value={getOwn(row, name)} schema={list.item(position).field(name)} />
                  )}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function Changes({ value, schema, before: earlier }: PartProps & { before: Entered }): ReactNode {
  const { t } = useI18n();
  const options = use(Options);
  const changes = changesBetween(earlier.value, value, schema, []);
  if (changes.length === 0) return <span className={classes.none}>{t('Nothing was changed.')}</span>;
  return (
    <dl className={classes.changes}>
      {changes.map(({ titles, schema: field, before, after }) => (
        <div key={JSON.stringify(field.path)} data-wide={isWide(before) || isWide(after) || undefined}>
          <dt>{titles.join(' › ')}</dt>
          <dd data-side="before">
            <small>{t('Before')}</small>
            <Options value={{ ...options, labels: earlier.labels }}>
              <Part value={before} schema={field} other={after} />
            </Options>
          </dd>
          <dd data-side="after">
            <small>{t('Now')}</small>
            <Part value={after} schema={field} other={before} />
          </dd>
        </div>
      ))}
    </dl>
  );
}
