import { getOwn, listOf, objectOf } from '../../forms/json.ts';
import { shapeOfWritten } from '../../forms/shapes/expression-shape.ts';
import type { Findings, Place } from '../../forms/shapes/findings.ts';
import type { Shape } from '../../forms/shapes/shape.ts';
import { namesAnyone } from '../../tasks/workflow/written.ts';
import type { Fields } from '../steps/step-type.ts';

/** Refuses a task or stage that is given only to the requester, who may not answer it. `scope` is what it reads. */
export function checkOwnDecision(
  fields: Fields,
  path: Place,
  { scope, isDeciding }: { scope: Shape; isDeciding: boolean },
  findings: Findings,
): void {
  if ((fields.excludeRequester ?? isDeciding) !== true) return;
  const users = listOf(getOwn(fields.assignTo, 'users'));
  if (users.length !== 1 || namesAnyone({ ...objectOf(fields.assignTo), users: undefined })) return;
  if (shapeOfWritten(users[0], scope).builtIn === 'requester')
    findings.refuse(
      [...path, 'assignTo'],
      'is given only to the requester, who may not answer it. Choose someone else, or let the requester answer. In YAML, that is excludeRequester: false',
    );
}
