import { hasCode } from '../../client/api-error.ts';
import type { Draft } from '../../client/tasks.ts';
import type { JsonObject } from '../../forms/json.ts';
import { changesOf, type LocalDraft } from './local-draft.ts';

export type SaveStatus = 'untouched' | 'saving' | 'saved' | 'failed' | 'too_large';

const delayMs = 700;
const maxRetryMs = 15_000;
/** About two minutes, which also ends the retries of a form that is no longer shown. */
const maxRetries = 10;

/** Sends a draft's edits, one save at a time so that they arrive in order. */
export class DraftSaver {
  readonly #draft: LocalDraft;
  readonly #send: (changes?: JsonObject) => Promise<Draft>;
  readonly #onChange: () => void;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #underWay: Promise<void> | undefined;
  #outcome: SaveStatus = 'untouched';
  #failures = 0;
  #isAllowed = false;
  #isAnswering = false;

  constructor(draft: LocalDraft, send: (changes?: JsonObject) => Promise<Draft>, onChange: () => void) {
    this.#draft = draft;
    this.#send = send;
    this.#onChange = onChange;
  }

  get status(): SaveStatus {
    return this.#draft.unsaved.length > 0 && this.#failures === 0 ? 'saving' : this.#outcome;
  }

  /** Whether the server would take a save, or give the draft. */
  get isOpen(): boolean {
    return this.#isAllowed && !this.#isAnswering;
  }

  /** Whether leaving the page now would lose an edit. */
  get isBehind(): boolean {
    return this.isOpen && this.#failures > 0 && this.#draft.unsaved.length > 0;
  }

  allow(isAllowed: boolean): void {
    this.#isAllowed = isAllowed;
    this.saveSoon();
  }

  saveSoon(afterMs = delayMs): void {
    if (this.#draft.unsaved.length > 0) this.#timer ??= setTimeout(() => this.save(), afterMs);
  }

  /** Saves now, if there is anything to save. */
  save(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (this.#draft.unsaved.length > 0) this.showPresence();
  }

  /** Any save is a sign of life, also one without changes. */
  showPresence(): void {
    if (this.isOpen) this.#underWay ??= this.#exchange();
  }

  /** Saves nothing while the answer is sent, nor after it was taken. */
  async closeWith(answer: () => Promise<unknown>): Promise<void> {
    this.#isAnswering = true;
    try {
      await Promise.race([this.#underWay, new Promise((resolve) => setTimeout(resolve, delayMs))]);
      await answer();
    } catch (error) {
      this.#isAnswering = false;
      this.saveSoon();
      throw error;
    }
  }

  async #exchange(): Promise<void> {
    const edits = this.#draft.unsaved;
    try {
      this.#draft.receive(await this.#send(edits.length > 0 ? changesOf(edits) : undefined), edits);
      this.#failures = 0;
      if (edits.length > 0) this.#outcome = 'saved';
      this.saveSoon();
    } catch (error) {
      if (edits.length > 0) {
        this.#failures += 1;
        this.#outcome = hasCode(error, 'payload_too_large') ? 'too_large' : 'failed';
      }
      const mayPass = hasCode(
        error,
        'unreachable',
        'internal_error',
        'database_unavailable',
        'unauthenticated',
      );
      if (mayPass && this.#failures <= maxRetries)
        this.saveSoon(Math.min(delayMs * 2 ** this.#failures, maxRetryMs));
    }
    this.#underWay = undefined;
    this.#onChange();
  }
}
