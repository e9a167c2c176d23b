import type { Form } from '../forms/form.ts';
import { getOwn, isObject, type JsonObject, objectOf } from '../forms/json.ts';
import { shapeOfWritten } from '../forms/shapes/expression-shape.ts';
import { shapeOfAnswer, wholeForm } from '../forms/shapes/schema-shape.ts';
import { anything, either, type Mistake, record, type Shape, within } from '../forms/shapes/shape.ts';
import type { LinkedStep } from './step-links.ts';
import { endings, endingsOf, StepOrder } from './step-order.ts';
import {
  approvalResult,
  callResult,
  forkResult,
  runShape,
  signalResult,
  taskResult,
} from './step-results.ts';

/** What a document's values depend on, of all that `documents.catalog()` returns. */
export interface KnownDefinitions {
  operations?: readonly { id: string; payload?: unknown; result?: unknown }[];
  taskTypes?: readonly { taskType: string; form?: object | null }[];
}

const typesWithResult: unknown[] = ['call', 'wait', 'task', 'approval', 'fork'];
/** A branch's result may be that of an earlier fork, and so on, even in a circle. */
const maxResultsFollowed = 200;
const maxResultDepth = 8;

/** What the expressions of a document of any shape can read, at each of its steps. */
export class DocumentScope {
  readonly order: StepOrder;
  /** The request's form, or the input's schema as one. */
  readonly inputForm: Form | undefined;
  readonly input: Shape;
  readonly #document: JsonObject;
  readonly #known: KnownDefinitions;
  readonly #byId: Map<unknown, LinkedStep>;
  readonly #ids: string[];
  readonly #results = new Map<string, Shape>();
  #followed = 0;
  #depth = 0;

  constructor(document: unknown, known: KnownDefinitions = {}) {
    this.#document = objectOf(document);
    this.#known = known;
    const { input, inputForm, steps } = this.#document;
    this.order = new StepOrder(steps);
    this.#byId = new Map(this.order.steps.toReversed().map((step) => [step.fields.id, step]));
    this.#ids = [...this.#byId.keys()].filter((id) => typeof id === 'string');
    const isWhole = isObject(inputForm) && 'jsonSchema' in inputForm;
    this.inputForm = wholeForm(isWhole ? inputForm : { jsonSchema: input, uiSchema: inputForm });
    this.input = this.inputForm ? shapeOfAnswer(this.inputForm) : anything;
  }

  /** Its fields are `input`, `run` and `steps`. */
  at(step: LinkedStep): Shape {
    const steps: Shape = {
      types: ['object'],
      names: this.#ids,
      others: 'any',
      field: (id) => this.resultAt(step, this.#byId.get(id) as LinkedStep) ?? anything,
    };
    return record(Object.entries({ input: this.input, run: runShape, steps }));
  }

  stepNamed(id: unknown): LinkedStep | undefined {
    return this.#byId.get(id);
  }

  /** Undefined if `earlier` cannot have left a result by the time that `step` begins. */
  resultAt(step: LinkedStep, earlier: LinkedStep): Shape | undefined {
    if (!hasResult(earlier)) return undefined;
    const bits = this.order.endingsAt(step, earlier);
    const ended = bits & ~endings.notRun;
    if (!ended) return undefined;
    const whyAbsent = (name: string): Mistake | undefined =>
      this.#resultOf(earlier, endingsOf(earlier)).names.includes(name)
        ? { message: 'which is always empty on the ways that lead to this step', isCertain: false }
        : undefined;
    return within(
      { ...this.#resultOf(earlier, ended), whyAbsent },
      bits === ended ? undefined : 'conditional',
    );
  }

  /** The form that a task step shows, if it is known. */
  formOf({ form, taskType }: JsonObject): Form | undefined {
    const written = form ?? this.#known.taskTypes?.find((each) => each.taskType === taskType)?.form;
    return isObject(written) ? wholeForm(written) : undefined;
  }

  operationOf({ target }: JsonObject): { payload?: unknown; result?: unknown } | undefined {
    return this.#known.operations?.find((each) => each.id === target);
  }

  /** What the stages, the form and the `eligibleIf` of a step read. */
  contextAt(step: LinkedStep): Shape {
    return shapeOfWritten(step.fields.contextData ?? {}, this.at(step));
  }

  #resultOf(step: LinkedStep, ended: number): Shape {
    const key = `${this.order.placeOf(step)} ${ended}`;
    const result = this.#results.get(key) ?? this.#describe(step, ended);
    this.#results.set(key, result);
    return result;
  }

  #describe({ fields, branches }: LinkedStep, ended: number): Shape {
    if (fields.type === 'task') return taskResult(fields, this.formOf(fields), ended);
    if (fields.type === 'approval') return approvalResult(fields);
    if (fields.type === 'call') return callResult(this.operationOf(fields)?.result, ended);
    if (fields.type === 'wait') return signalResult(fields, this.#document.signals, ended);
    return forkResult(
      fields,
      [...branches].map(([name, branch]) => [name, () => this.#branchResult(branch)]),
    );
  }

  #branchResult(steps: readonly LinkedStep[]): Shape {
    const ends = steps.filter(({ fields }) => fields.type === 'complete');
    this.#followed += ends.length;
    if (this.#followed > maxResultsFollowed || this.#depth >= maxResultDepth) return anything;
    this.#depth++;
    const results = ends.map((end) => shapeOfWritten(getOwn(end.fields, 'result'), this.at(end)));
    this.#depth--;
    return either(results);
  }
}

export function hasResult({ fields }: LinkedStep): boolean {
  return typesWithResult.includes(fields.type);
}
