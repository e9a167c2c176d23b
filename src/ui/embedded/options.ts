// What a host writes. It imports nothing, so that its declarations need no other package.

type OneOrMany<Value> = Value | readonly Value[];

export type View = 'actionable' | 'mine' | 'available' | 'covering' | 'requested' | 'done' | 'all';

export interface Filter {
  priority?: OneOrMany<'urgent' | 'high' | 'medium' | 'low'>;
  taskType?: OneOrMany<string>;
  workflow?: OneOrMany<string>;
  runId?: string;
  overdue?: boolean;
}

/** Replacements by their English text. */
export type Strings = Record<
  string,
  string | (Partial<Record<Intl.LDMLPluralRule, string>> & { other: string })
>;

export interface Settings {
  /** Where the handler is mounted, such as `/workflows`. */
  baseUrl: string;
  /** Asked again before the token expires, and when it is refused. Without it, the host's cookie says who is here. */
  token?: () => string | Promise<string>;
  /** `include` sends the cookie to another origin. */
  credentials?: 'same-origin' | 'include';
  strings?: Strings;
  /** The browser's unless set. */
  locale?: string;
  timeZone?: string;
  /** `light` unless set, as the host's page may have no dark look. `auto` follows the device. */
  colorScheme?: 'light' | 'dark' | 'auto';
}

export interface InboxOptions {
  /** One view, or a tab for each of several. `actionable`, `mine` and `done` unless set. */
  view?: OneOrMany<View>;
  /** How many tasks show at first, and with each "Show more". 10 unless set. */
  limit?: number;
  filter?: Filter;
  order?: 'priority' | 'due' | 'newest' | 'oldest' | 'recent';
}

export interface BadgeOptions {
  /** `actionable` unless set. */
  view?: View;
  filter?: Filter;
  /** Called with the first count, and whenever it changes. It stops at 1,000. */
  onCount?(count: number): void;
}

export interface Answered {
  taskId: string;
}

export interface WidgetProps<Value = unknown> {
  /** For the control, so that its label finds it. The form draws the label and the errors. */
  id: string;
  label: string;
  value: Value | undefined;
  required?: boolean;
  disabled?: boolean;
  readonly?: boolean;
  rawErrors?: string[];
  /** The field's JSON Schema and its `ui:options`. */
  schema: Record<string, unknown>;
  options: Record<string, unknown>;
  onChange(value: Value | undefined): void;
}
