// The pages that are generated from the OpenAPI document, the command line and the metrics.

import { fallbackKinds } from '../../src/core/fallback-kinds.ts';
import { code, generatedPage, table } from './markdown.ts';

/** The groups in the order of their first items. */
function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) groups.set(keyOf(item), [...(groups.get(keyOf(item)) ?? []), item]);
  return [...groups];
}

export function routesPage({ paths }) {
  const operations = Object.entries(paths)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .flatMap(([path, methods]) =>
      Object.keys(methods)
        .sort()
        .map((method) => ({ ...methods[method], route: `${method.toUpperCase()} ${path}` })),
    );
  const rowOf = ({ route, summary, description = '', 'x-rights': rights = [] }) => [
    code(route),
    `${summary}. ${description.replace(/^Needs `[^.]*\./, '')}`,
    rights.map(code).join(', '),
  ];
  return generatedPage(
    'HTTP routes',
    'A caller needs one of the [rights](http.md#rights) that a route lists. Your own server describes the parameters, ' +
      'bodies and responses of every route at `/v1/docs`, a page that needs JavaScript, and as OpenAPI 3.1 at `/v1/openapi.json`, where `x-rights` lists the rights.',
    groupBy(operations, ({ tags }) => tags[0])
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([tag, group]) => [`## ${tag}`, table(['Route', 'Purpose', 'Rights'], group.map(rowOf))]),
  );
}

const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const leavesOf = (command) => (command.commands.length > 0 ? command.commands.flatMap(leavesOf) : [command]);
const nameOf = (command) => (command.parent?.parent ? `${nameOf(command.parent)} ` : '') + command.name();

export function commandsPage(program) {
  const help = program.createHelp();
  const commands = leavesOf(program);
  const meaningOf = (option) => capitalized(help.optionDescription(option));
  const keyOf = (option) => `${option.flags} ${meaningOf(option)}`;
  const uses = groupBy(
    commands.flatMap(({ options }) => options),
    keyOf,
  );
  // An option that many commands share is described once.
  const shared = new Map(
    uses.filter(([, options]) => options.length > 4).map(([key, [first]]) => [key, first]),
  );
  const rowOf = (option) => [code(option.flags), meaningOf(option)];
  const sectionOf = (command) => {
    const usage = [nameOf(command), command.usage().replace('[options]', '').trim()].join(' ').trim();
    const own = command.options.filter((option) => !shared.has(keyOf(option)));
    return [
      `## ${code(usage)}`,
      `${capitalized(command.description())}.`,
      own.map((option) => `- ${rowOf(option).join(': ')}`).join('\n'),
    ];
  };
  return generatedPage(
    'Commands',
    'Run a command as `npx batonflow <command>`. [The command line](command-line.md) covers the configuration file, ' +
      'output and exit codes. Many commands share the options in this table, and `--help` shows which of them a command takes.',
    table(['Option', 'Meaning'], [...program.options, ...shared.values()].map(rowOf)),
    commands.map(sectionOf),
  );
}

export function metricsPage(prometheusText) {
  const metrics = prometheusText.matchAll(/^# HELP (batonflow_\S+) (.*)\n# TYPE \S+ (\w+)/gm);
  return generatedPage(
    'Metrics',
    '[Monitoring](../operate/monitoring.md#metrics) explains how to scrape and combine these, and lists their labels.',
    table(
      ['Metric', 'Type', 'Meaning'],
      [...metrics].map(([, name, help, type]) => [code(name), type, help]),
    ),
    '## Fall-backs',
    '`batonflow_fallbacks_total` has a series for each `kind`. The unexpected ones are logged too.',
    table(
      ['Kind', 'Meaning'],
      Object.entries(fallbackKinds).map(([kind, meaning]) => [code(kind), meaning]),
    ),
  );
}
