import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const sources = fileURLToPath(new URL('../src/ui', import.meta.url));
const mantineIndex = fileURLToPath(import.meta.resolve('@mantine/core'));
const mantineClass = /\bm_[\da-f]{5,8}\b/g;

interface StyleRule {
  selector: string;
  remove(): unknown;
}

/**
 * A PostCSS plugin that leaves out the rules of Mantine's components that no screen imports. It reads the sources, since
 * a style sheet's name has its hash before the bundle can tell what is used.
 */
export function usedMantineStyles(): { postcssPlugin: string; Rule(rule: StyleRule): void } {
  const used = usedClasses();
  return {
    postcssPlugin: 'used-mantine-styles',
    Rule(rule) {
      if (rule.selector.match(mantineClass)?.every((name) => !used.has(name))) rule.remove();
    },
  };
}

function usedClasses(): Set<string> {
  const imported = new Set(
    readdirSync(sources, { recursive: true, encoding: 'utf8' })
      .filter((name) => /\.tsx?$/.test(name))
      .flatMap((name) => importsOf(read(join(sources, name))))
      .flatMap(({ names, from }) => (from === '@mantine/core' ? names : [])),
  );
  const modules = new Set(
    importsOf(read(mantineIndex))
      .filter(({ names, from }) => from.startsWith('.') && names.some((name) => imported.has(name)))
      .map(({ from }) => join(dirname(mantineIndex), from)),
  );
  const classes = new Set<string>();
  // The loop also visits the modules that it adds.
  for (const path of modules) {
    const code = read(path);
    for (const name of code.match(mantineClass) ?? []) classes.add(name);
    for (const { from } of importsOf(code)) if (from.startsWith('.')) modules.add(join(dirname(path), from));
  }
  return classes;
}

function read(path: string): string {
  return readFileSync(path, 'utf8');
}

function importsOf(code: string): { names: string[]; from: string }[] {
  return [...code.matchAll(/^(?:import|export) ([\w$\s{},*]+) from ['"](.+)['"]/gm)].map(
    ([, names = '', from = '']) => ({ names: names.match(/\w+/g) ?? [], from }),
  );
}
