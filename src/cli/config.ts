import type { Identity } from '../core/identity.ts';
import type { EngineOptions } from '../engine/options.ts';
import type { HandlerOptions } from '../http/options.ts';
import type { Person } from '../people/directory.ts';
import type { Workflow } from '../workflow/define-workflow.ts';

/** What `batonflow.config.ts` exports by default. The engine ignores `demoUsers` and `http`. */
export interface Config<Workflows extends Workflow = Workflow> extends EngineOptions<Workflows> {
  /** The people whom `batonflow dev` lets you act as. */
  demoUsers?: readonly (Identity & Pick<Person, 'name' | 'title' | 'email' | 'manager' | 'attributes'>)[];
  /** For `batonflow serve`: how people and services sign in, and the handler's other options. */
  http?: HandlerOptions;
}

export function defineConfig<Workflows extends Workflow>(config: Config<Workflows>): Config<Workflows> {
  return config;
}
