import { onTestFinished } from 'vitest';
import { timeBudgets } from '../../src/core/limits.ts';

/** Changes one of the engine's time budgets, until the end of the test. */
export function setBudget(name: keyof typeof timeBudgets, ms) {
  const usual = timeBudgets[name];
  timeBudgets[name] = ms;
  onTestFinished(() => {
    timeBudgets[name] = usual;
  });
}

/** How often the engine has taken this fallback, by its metrics. */
export async function fallbacksOf(engine, kind) {
  const line = new RegExp(`^batonflow_fallbacks_total{kind="${kind}"} (\\d+)`, 'm');
  return Number(line.exec(await engine.metrics())[1]);
}
