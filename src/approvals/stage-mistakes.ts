import type { JsonObject } from '../forms/json.ts';
import { checkContradictions, coverEveryCase } from '../forms/shapes/contradictions.ts';
import { checkTemplate } from '../forms/shapes/expression-mistakes.ts';
import type { Findings, Reading } from '../forms/shapes/findings.ts';
import { checkTemplatesIn } from '../forms/shapes/fit.ts';
import { plain, record, type Shape } from '../forms/shapes/shape.ts';
import { checkTaskValues } from '../tasks/workflow/written-mistakes.ts';
import type { DataPath } from '../yaml/problems.ts';
import { stagesIn } from './policy.ts';

const requester = record([['roles', plain('array', { item: () => plain('string', { format: 'role' }) })]]);

/** Checks what a stage reads against `context`, the shape of its `contextData`. Only publishing does. */
export function checkStageValues(
  stage: JsonObject,
  path: DataPath,
  context: Shape,
  outer: Omit<Reading, 'scope'>,
): void {
  let reading: Reading = {
    ...outer,
    scope: record(Object.entries({ contextData: context, requester })),
    isStrict: true,
  };
  if (typeof stage.when === 'string') {
    if (!outer.isShared) checkContradictions(stage.when, [...path, 'when'], outer.findings);
    const tested = checkTemplate(stage.when.trim(), [...path, 'when'], 'condition', reading);
    reading = { ...reading, isConditional: true, tested: new Set([...outer.tested, ...tested]) };
  }
  for (const name of ['title', 'description'])
    checkTemplatesIn(stage[name], [...path, name], 'shown', reading);
  checkTaskValues(stage, path, context, reading);
}

/** Warns of stages that a request can pass with no one asked. That may be meant, as for small amounts. */
export function checkSomeStageApplies(stages: unknown, path: DataPath, findings: Findings): void {
  const conditions = stagesIn(stages).map(({ fields }) => fields.when);
  if (conditions.length === 0 || !conditions.every((when) => typeof when === 'string')) return;
  if (findings.spend(conditions.join('').length) && coverEveryCase(conditions)) return;
  findings.warn(
    [...path, 'stages'],
    'all have a condition, so a request that meets none is approved with no one asked. If that is not meant, add a stage without a condition',
  );
}
