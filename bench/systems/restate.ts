import { randomUUID } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import type { WorkflowContext, WorkflowSharedContext } from '@restatedev/restate-sdk';
import type { Setup } from '../setup.ts';
import { call, ports } from './restate-server.ts';
import type { Client, Step, Worker } from './system.ts';

export { serve } from './restate-server.ts';

// The SDK needs this, and Node 20 lacks it.
(Promise as { withResolvers?: () => object }).withResolvers ??= () => {
  const settlers = {};
  const promise = new Promise((resolve, reject) => Object.assign(settlers, { resolve, reject }));
  return { promise, ...settlers };
};
process.env.RESTATE_LOGGING = 'ERROR';

/** The server keeps its deployments, so a worker that restarts finds its own. */
async function register(): Promise<void> {
  const { deployments } = await call<{ deployments: unknown[] }>(ports.admin, '/deployments');
  if (deployments.length > 0) return;
  await call(ports.admin, '/deployments', { uri: `http://127.0.0.1:${ports.service}` });
  // The ingress hears of it a moment later.
  await delay(1000);
}

export async function open(setup: Setup, step: Step): Promise<Worker> {
  const { serve, workflow } = await import('@restatedev/restate-sdk');
  const durableStep = (context: WorkflowContext, value: number): Promise<number> =>
    context.run('step', () => step(value));
  const steps = workflow({
    name: 'steps',
    handlers: {
      run: async (context: WorkflowContext, input: number) =>
        durableStep(context, await durableStep(context, await durableStep(context, input))),
    },
  });
  const approval = workflow({
    name: 'approval',
    handlers: {
      async run(context: WorkflowContext, input: number) {
        const first = await durableStep(context, input);
        return durableStep(context, first + (await context.promise<number>('go')));
      },
      signal: (context: WorkflowSharedContext, value: number) => context.promise<number>('go').resolve(value),
    },
    // By default a run that waits stays in the service's memory for a minute before it is suspended.
    options: setup.longWaits ? { inactivityTimeout: { seconds: 1 } } : {},
  });
  await serve({ services: [steps, approval], port: ports.service });
  await register();
  const resultOf = (id: string): Promise<number> =>
    call(ports.ingress, `/restate/workflow/approval/${id}/attach`);
  return {
    ...(await connect()),
    resultOf,
    runSteps: (input) => call(ports.ingress, `/steps/${randomUUID()}/run`, input),
    async startApproval(input) {
      const id = randomUUID();
      await call(ports.ingress, `/approval/${id}/run/send`, input);
      return { id, result: () => resultOf(id) };
    },
  };
}

export async function connect(): Promise<Client> {
  return {
    signal: (id, value) => call(ports.ingress, `/approval/${id}/signal/send`, value),
    // The SDK gives no way to stop serving, so that ends with the process.
    close: () => Promise.resolve(),
  };
}
