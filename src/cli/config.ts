import type { EngineOptions } from '../engine/options.ts';
import type { HandlerOptions } from '../http/options.ts';
import type { DemoUserOptions } from '../people/demo-users.ts';
import type { Workflow } from '../workflow/define-workflow.ts';

/** What `batonflow.config.ts` exports by default. The engine ignores `demoUsers` and `http`. */
export interface Config<Workflows extends Workflow = Workflow> extends EngineOptions<Workflows> {
  /** The people whom `batonflow dev` and the test kit let you act as. */
  demoUsers?: readonly DemoUserOptions[];
  /** For `batonflow serve`: how people and services sign in, and the handler's other options. */
  http?: HandlerOptions;
}

export function defineConfig<Workflows extends Workflow>(config: Config<Workflows>): Config<Workflows> {
  return config;
}
