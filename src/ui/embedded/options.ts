// The options that a host passes. This file imports nothing, so that its declarations need no other package.

type OneOrMany<Value> = Value | readonly Value[];

export type View =
  'actionable' | 'mine' | 'available' | 'covering' | 'delegated' | 'requested' | 'done' | 'all';

export interface Filter {
  priority?: OneOrMany<'urgent' | 'high' | 'medium' | 'low'>;
  taskType?: OneOrMany<string>;
  workflow?: OneOrMany<string>;
  runId?: string;
  overdue?: boolean;
}

/** Translations, keyed by the English text. A text with a count takes one for each plural category. */
export type Strings = Record<
  string,
  string | (Partial<Record<Intl.LDMLPluralRule, string>> & { other: string })
>;

export interface EmbedSettings {
  /** Where the handler is mounted, such as `/workflows`. */
  baseUrl: string;
  /** Called again before the token expires, and when it is rejected. Without it, the host's cookie identifies the user. */
  token?: () => string | Promise<string>;
  /** `include` sends the cookie to another origin. */
  credentials?: 'same-origin' | 'include';
  strings?: Strings;
  /** Defaults to the browser's, as does `timeZone`. */
  locale?: string;
  timeZone?: string;
  /** Defaults to `light`, since the host's page may have no dark theme. `auto` follows the device. */
  colorScheme?: 'light' | 'dark' | 'auto';
}

export interface InboxOptions {
  /** One view, or a tab for each of several. Defaults to `actionable`, `mine` and `done`. */
  view?: OneOrMany<View>;
  /** How many tasks show at first, and with each "Show more". Defaults to 10. */
  limit?: number;
  filter?: Filter;
  order?: 'priority' | 'due' | 'newest' | 'oldest' | 'recent';
}

export interface BadgeOptions {
  /** Defaults to `actionable`. */
  view?: View;
  filter?: Filter;
  /** Called with the first count, and whenever it changes. It stops at 1,000. */
  onCount?(count: number): void;
}

export interface RequestsOptions {
  /** Lists only this workflow's requests, and "New request" opens its form. */
  workflow?: string;
  /** How many requests show at first, and with each "Show more". Defaults to 10. */
  limit?: number;
}

export interface DesignerOptions {
  /** Opens the workflow with this id. Without it, `policy` or `form`, the person begins at the list. */
  workflow?: string;
  /** Opens the approval policy of this name. */
  policy?: string;
  /** Opens the form of this name. */
  form?: string;
  /** Opens it for editing, and not at its versions. With none of the three, it begins a new workflow. */
  edit?: boolean;
  /** The person has put a version into use, by publishing it or by going back to it. */
  onPublished?(publication: Publication): void;
}

export interface Publication {
  kind: 'workflow' | 'policy' | 'form';
  /** A workflow's id, or the name of a policy or a form. */
  name: string;
  version: number;
}

export interface SentRequest {
  runId: string;
}

export interface Answered {
  taskId: string;
}

export interface WidgetProps<Value = unknown> {
  /** Put it on the control, so that its label refers to it. The form renders the label and the errors. */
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
