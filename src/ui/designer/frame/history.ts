import { type EditableText, editableText } from '../../../yaml/edit.ts';
import type { Edit } from '../../../yaml/edit-data.ts';
import type { DataPath } from '../../../yaml/problems.ts';
import { Store } from '../../common/store.ts';

export interface HistoryState {
  text: string;
  /** Of the last text that could be read. While someone types in the text view, it follows when they pause. */
  data: unknown;
  isReadable: boolean;
  canUndo: boolean;
  canRedo: boolean;
  /** How often `data` has changed other than by typing in a field. */
  editCount: number;
}

const maxSteps = 200;
const maxKeptReadings = 10;
const readingPauseMs = 200;

/** The text that is being designed, with one history for the changes of both views. */
export class TextHistory extends Store<HistoryState> {
  #editable: EditableText | undefined;
  #reading: ReturnType<typeof setTimeout> | undefined;
  readonly #past: string[] = [];
  #future: string[] = [];
  /** The changes of one event, or of the typing in one field, have the same cause and are undone together. */
  #lastCause: unknown;
  #eventCause: unknown;
  #isTyping = false;
  /** Going back to one of these reads nothing again, and its data shares the parts that did not change. */
  #recent: EditableText[] = [];

  constructor(text: string) {
    const editable = editableText(text);
    const isReadable = editable !== undefined;
    super({ text, data: editable?.data, isReadable, canUndo: false, canRedo: false, editCount: 0 });
    this.#editable = editable;
  }

  /** Does nothing while the text cannot be read. */
  edit(edit: Edit): void {
    this.#catchUp();
    const next = this.#editable?.edit(edit);
    if (!next || next === this.#editable) return;
    if (this.#eventCause === undefined) this.#beginEvent({}, false);
    this.#remember(this.#eventCause);
    this.#show(next.text, next);
  }

  /** Takes the text view's text. `run` is the same for the keys of one run of typing. */
  type(text: string, run: object): void {
    this.#remember(run);
    clearTimeout(this.#reading);
    this.#reading = setTimeout(() => this.#catchUp(), readingPauseMs);
    this.publish({ ...this.read(), text, canUndo: true, canRedo: false });
  }

  readonly replace = (text: string): void => {
    if (text === this.read().text) return;
    this.#remember({});
    this.#show(text);
  };

  readonly undo = (): void => this.#travel(this.#past, this.#future);
  readonly redo = (): void => this.#travel(this.#future, this.#past);

  /** Says that the event being handled is a key in a field. `cause` is the same for all the keys in that field. */
  causeOfEvent(cause: object): void {
    this.#beginEvent(cause, true);
  }

  /** As parsed. It costs nothing for the text that is shown. */
  readonly dataOf = (text: string): unknown => this.#editableOf(text)?.data;

  isLastCause(cause: object): boolean {
    return this.#lastCause === cause;
  }

  offsetOf(path: DataPath): number | undefined {
    this.#catchUp();
    return this.#editable?.offsetOf(path);
  }

  #beginEvent(cause: object, isTyping: boolean): void {
    this.#eventCause = cause;
    this.#isTyping = isTyping;
    queueMicrotask(() => {
      this.#eventCause = undefined;
      this.#isTyping = false;
    });
  }

  #editableOf(text: string): EditableText | undefined {
    return [this.#editable, ...this.#recent].find((each) => each?.text === text) ?? editableText(text);
  }

  #leaveFor(steps: string[]): void {
    steps.push(this.read().text);
    if (this.#editable) this.#recent = [this.#editable, ...this.#recent].slice(0, maxKeptReadings);
  }

  #remember(cause: unknown): void {
    if (cause !== this.#lastCause) this.#leaveFor(this.#past);
    if (this.#past.length > maxSteps) this.#past.shift();
    this.#lastCause = cause;
    this.#future = [];
  }

  #travel(from: string[], to: string[]): void {
    const text = from.pop();
    if (text === undefined) return;
    this.#leaveFor(to);
    this.#lastCause = undefined;
    this.#show(text);
  }

  #catchUp(): void {
    if (this.#reading !== undefined) this.#show(this.read().text);
  }

  #show(text: string, editable = this.#editableOf(text)): void {
    clearTimeout(this.#reading);
    this.#reading = undefined;
    this.#editable = editable;
    this.publish({
      text,
      data: editable ? editable.data : this.read().data,
      isReadable: editable !== undefined,
      canUndo: this.#past.length > 0,
      canRedo: this.#future.length > 0,
      editCount: this.read().editCount + Number(!this.#isTyping),
    });
  }
}
