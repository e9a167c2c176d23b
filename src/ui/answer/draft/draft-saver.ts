import { hasCode } from '../../../client/api-error.ts';
import type { SavedDraft } from '../../../client/resources/tasks.ts';
import type { LocalDraft, Save } from './local-draft.ts';

export type SaveStatus = 'untouched' | 'saving' | 'saved' | 'failed' | 'too_large';

const delayMs = 700;
const maxCatchUpMs = 5000;
const maxRetryMs = 15_000;
/** About two minutes. The limit also ends the retries of a form that has been closed. */
const maxRetries = 10;

/** Sends a draft's edits, one save at a time so that they arrive in order. */
export class DraftSaver {
  readonly #draft: LocalDraft;
  readonly #send: (save: Save) => Promise<SavedDraft>;
  readonly #onChange: () => void;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #inFlight: Promise<void> | undefined;
  #outcome: SaveStatus = 'untouched';
  #failures = 0;
  #isAllowed = false;
  #isAnswering = false;

  constructor(draft: LocalDraft, send: (save: Save) => Promise<SavedDraft>, onChange: () => void) {
    this.#draft = draft;
    this.#send = send;
    this.#onChange = onChange;
  }

  get status(): SaveStatus {
    if (this.#draft.needsSave) return this.#failures === 0 ? 'saving' : this.#outcome;
    return this.#draft.isAhead && this.#outcome === 'saved' ? 'failed' : this.#outcome;
  }

  /** Whether the server would accept a save or return the draft. */
  get isOpen(): boolean {
    return this.#isAllowed && !this.#isAnswering;
  }

  /** Whether closing the tab now would lose an edit. */
  get isBehind(): boolean {
    return this.#draft.isAhead && (!this.isOpen || this.#failures > 0 || !this.#draft.needsSave);
  }

  /** Whether a save is in flight or scheduled. */
  get isActive(): boolean {
    return this.isOpen && (this.#timer !== undefined || this.#inFlight !== undefined);
  }

  allow(isAllowed: boolean): void {
    this.#isAllowed = isAllowed;
    this.saveSoon();
  }

  saveSoon(afterMs = delayMs): void {
    if (this.#draft.needsSave) this.#timer ??= setTimeout(() => this.save(), afterMs);
  }

  /** Saves now, if there is anything to save. */
  save(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (this.#draft.needsSave) this.showPresence();
  }

  /** Every save is also a presence heartbeat, even one without changes. */
  showPresence(): void {
    if (this.isOpen) this.#inFlight ??= this.#exchange();
  }

  /** Saves, and merges what colleagues have saved. Stops waiting after `maxCatchUpMs`. */
  async catchUp(): Promise<void> {
    const exchange = async (): Promise<void> => {
      await this.#inFlight;
      this.showPresence();
      await this.#inFlight;
    };
    await Promise.race([exchange(), new Promise((resolve) => setTimeout(resolve, maxCatchUpMs))]);
  }

  /** Pauses saving while the answer is sent, and for good once it is accepted or the task has closed. */
  async closeWith(answer: () => Promise<unknown>): Promise<void> {
    this.#isAnswering = true;
    try {
      await Promise.race([this.#inFlight, new Promise((resolve) => setTimeout(resolve, delayMs))]);
      await answer();
      this.#draft.markSent();
    } catch (error) {
      this.#isAnswering = false;
      if (hasCode(error, 'task_closed')) this.#isAllowed = false;
      this.saveSoon();
      throw error;
    }
  }

  async #exchange(): Promise<void> {
    const save = this.#draft.beginSave();
    const hasEdits = save.paths.length + save.dismiss.length > 0;
    try {
      this.#draft.endSave(save, await this.#send(save));
      this.#failures = 0;
      if (hasEdits) this.#outcome = 'saved';
      this.saveSoon();
    } catch (error) {
      this.#draft.endSave(save);
      if (hasEdits) {
        this.#failures += 1;
        this.#outcome = hasCode(error, 'payload_too_large') ? 'too_large' : 'failed';
      }
      const isTransient = hasCode(
        error,
        'unreachable',
        'internal_error',
        'database_unavailable',
        'unauthenticated',
      );
      if (isTransient && this.#failures <= maxRetries)
        this.saveSoon(Math.min(delayMs * 2 ** this.#failures, maxRetryMs));
    }
    this.#inFlight = undefined;
    this.#onChange();
  }
}
