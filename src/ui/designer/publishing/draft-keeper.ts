import { hasCode } from '../../../client/api-error.ts';
import type { DefinitionDraft, DefinitionDraftsClient } from '../../../client/resources/definitions.ts';
import { limits } from '../../../core/limits.ts';
import { truncateText } from '../../../core/text.ts';
import { Store } from '../../common/store.ts';
import type { StorageItem } from '../../session/storage-item.ts';
import { titleIn } from './definitions.ts';
import type { DraftText, Opened, UnsavedDraft } from './opened.ts';

export interface DraftState {
  /** `none`: the text is as it was published. `elsewhere`: another window has saved, and saving waits for a choice. */
  status: 'none' | 'saving' | 'saved' | 'failed' | 'elsewhere';
  basedOn: DraftText['basedOn'];
  error?: Error;
  /** Whether a failed save will be tried again by itself. */
  isRetrying?: boolean;
  other?: DefinitionDraft;
}

const delayMs = 700;
const maxRetryMs = 15_000;
/** About two minutes. A designer that is still open tries for as long as it takes. */
const maxRetriesWhenClosed = 10;

/** Keeps the server's draft equal to a designer's text, one request at a time. A text without changes has no draft. */
export class DraftKeeper extends Store<DraftState> {
  isOpen = false;
  readonly #opened: Opened;
  readonly #drafts: DefinitionDraftsClient;
  readonly #unsaved: StorageItem<UnsavedDraft>;
  readonly #onSaved: () => void;
  readonly #dataOf: (text: string) => unknown;
  #published: DraftText;
  #wanted: DraftText;
  /** What was replaced last, so that undoing that also restores what the text was based on. */
  #replaced: DraftText | undefined;
  #saved: DraftText | null;
  /** 0 while the server has no draft. */
  #revision: number;
  readonly #sent = new Set<string>();
  #problem: Pick<DraftState, 'error' | 'isRetrying' | 'other'> = {};
  #failures = 0;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #inFlight: Promise<void> | undefined;

  constructor(
    opened: Opened,
    drafts: DefinitionDraftsClient,
    unsaved: StorageItem<UnsavedDraft>,
    onSaved: () => void,
    dataOf: (text: string) => unknown,
  ) {
    super({ status: opened.saved ? 'saved' : 'none', basedOn: opened.basedOn });
    this.#opened = opened;
    this.#drafts = drafts;
    this.#unsaved = unsaved;
    this.#onSaved = onSaved;
    this.#dataOf = dataOf;
    this.#published = opened.published;
    this.#wanted = { text: opened.text, basedOn: opened.basedOn };
    this.#saved = opened.saved;
    const isAhead = opened.unsaved && opened.unsaved.text !== opened.saved?.text;
    this.#revision = (isAhead ? opened.unsaved : opened.saved)?.revision ?? 0;
    if (opened.unsaved?.sent !== undefined) this.#sent.add(opened.unsaved.sent);
  }

  /** Whether the server lacks something that was typed. */
  get isBehind(): boolean {
    const draft = this.#draft;
    // A save whose answer was lost may have left another text there.
    return (
      this.#sent.size > 0 || (draft && this.#saved ? !isSame(draft, this.#saved) : draft !== this.#saved)
    );
  }

  get #draft(): DraftText | null {
    return this.#wanted.text === this.#published.text ? null : this.#wanted;
  }

  setText(text: string): void {
    if (text !== this.#wanted.text)
      this.#wanted = text === this.#replaced?.text ? this.#replaced : { ...this.#wanted, text };
    this.#changed(delayMs);
  }

  /** The designer must show the text too. With `isPublished` it is no draft, until it is changed. */
  replace(next: DraftText, isPublished = false): void {
    if (isPublished) this.#published = next;
    this.#replaced = this.#wanted;
    this.#wanted = next;
    this.#changed(0);
  }

  /** Returns to the published text, and returns that. */
  discard(): string {
    this.replace(this.#published);
    return this.#published.text;
  }

  /** Takes what the other window saved, or saves over it. Returns the text to show. */
  settle(choice: 'theirs' | 'mine'): string {
    const { other } = this.#problem;
    if (other) {
      this.#problem = {};
      this.#adopt(other);
      if (choice === 'theirs') this.replace({ text: other.text, basedOn: other.basedOn });
      else this.#changed(0);
    }
    return this.#wanted.text;
  }

  /** Removes the draft, whose text has been published. One that another window has saved since is kept. */
  async finish(): Promise<void> {
    this.#published = this.#wanted;
    await this.#inFlight;
    await this.save();
    if (this.#problem.other) this.#unsaved.write(undefined);
  }

  /** Saves now, if there is anything to save. It never rejects. */
  save(): Promise<void> | undefined {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (this.isBehind && !this.#problem.other) this.#inFlight ??= this.#exchange();
    return this.#inFlight;
  }

  async #exchange(): Promise<void> {
    let nextMs: number | undefined = this.isOpen ? delayMs : 0;
    try {
      await this.#send().catch((error) =>
        hasCode(error, 'version_conflict') ? this.#readOther() : Promise.reject(error),
      );
      this.#failures = 0;
      this.#onSaved();
    } catch (error) {
      this.#failures += 1;
      const isFinal = hasCode(error, 'payload_too_large', 'invalid_argument', 'forbidden');
      const isRetrying = !isFinal && (this.isOpen || this.#failures <= maxRetriesWhenClosed);
      this.#problem = { error: error as Error, isRetrying };
      nextMs = isRetrying ? Math.min(delayMs * 2 ** this.#failures, maxRetryMs) : undefined;
    }
    this.#inFlight = undefined;
    this.#changed(nextMs);
  }

  async #send(): Promise<void> {
    const { kind, draftName } = this.#opened;
    const [draft, revision] = [this.#draft, this.#revision];
    if (draft) {
      const title = titleIn(kind, this.#dataOf(draft.text));
      this.#sent.add(draft.text);
      this.#remember();
      const change = { ...draft, revision, title: title && truncateText(title, limits.maxIdLength) };
      this.#adopt({ ...draft, revision: (await this.#drafts.save(kind, draftName, change)).revision });
    } else {
      await this.#drafts.discard(kind, draftName, { revision });
      this.#adopt(null);
    }
    this.#problem = {};
  }

  /** Saving goes on if the draft is gone, or is one that this window sent. */
  async #readOther(): Promise<void> {
    const other = await this.#drafts.get(this.#opened.kind, this.#opened.draftName);
    const isOwn = !other || this.#sent.has(other.text);
    this.#problem = isOwn ? {} : { other };
    if (isOwn) this.#adopt(other);
  }

  #adopt(saved: (DraftText & { revision: number }) | null): void {
    this.#saved = saved;
    this.#revision = saved?.revision ?? 0;
    this.#sent.clear();
  }

  #remember(): void {
    const unsaved = { ...this.#wanted, revision: this.#revision, sent: [...this.#sent].at(-1) };
    this.#unsaved.write(this.isBehind ? unsaved : undefined);
  }

  #changed(saveInMs: number | undefined): void {
    this.#remember();
    const { isBehind } = this;
    if (!isBehind && !this.#problem.other) this.#problem = {};
    const { error, other } = this.#problem;
    if (isBehind && !other && saveInMs !== undefined) this.#timer ??= setTimeout(() => this.save(), saveInMs);
    const progress = isBehind ? 'saving' : this.#saved ? 'saved' : 'none';
    const status = other ? 'elsewhere' : error ? 'failed' : progress;
    const before = this.read();
    if (before.status !== status || before.error !== error || before.basedOn !== this.#wanted.basedOn)
      this.publish({ status, basedOn: this.#wanted.basedOn, ...this.#problem });
  }
}

function isSame(one: DraftText, other: DraftText): boolean {
  return one.text === other.text && one.basedOn?.revision === other.basedOn?.revision;
}
