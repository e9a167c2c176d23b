import { v4 as randomUuid } from 'uuid';
import { hasCode } from '../../../client/api-error.ts';
import type { IntakeClient, RequestForm } from '../../../client/resources/intake.ts';
import type { Form } from '../../../forms/form.ts';
import { isObject } from '../../../forms/json.ts';
import { Store } from '../../common/store.ts';
import { hasSensitiveFields, StoredInput } from '../../forms/form-storage.ts';
import { Uploads } from '../../forms/uploads.ts';
import { StorageItem, type StorageOwner } from '../../session/storage-item.ts';

// A request that is being written. The server keeps its draft, and the tab keeps whatever the server does not have.

const delayMs = 700;
const maxRetryMs = 15_000;
const maxRetries = 10;

/** Saved beside the values, under `$draft`. */
interface Stamp {
  /** The idempotency key. It travels with the draft, so two devices that both send it start one run. */
  key: string;
  /** Tells a save of this form's, whose response was lost, from another window's. */
  writer: string;
  /** Why the request is amended. */
  reason: string;
}

type Saved = RequestForm['draft'];

interface DraftOptions {
  intake: IntakeClient;
  me: StorageOwner;
  opened: RequestForm;
  form: Form;
  /** The request that it amends. */
  runId?: string;
  /** What the form begins with. */
  initial: unknown;
  /** A draft has been saved or removed. */
  onSaved(): void;
}

/** The state counts its changes. */
export class RequestDraft extends Store<number> {
  readonly storage: StoredInput;
  readonly uploads: Uploads;
  data: unknown;
  status: 'untouched' | 'saving' | 'saved' | 'failed' | 'too_large' = 'untouched';
  /** Whether it was begun on an earlier visit, and if so whether a send was tried. */
  resumed?: 'unsent' | 'tried';
  /** What the server has in place of the draft that this one continues. Saving waits for the person's choice. */
  conflict?: { other: Saved };
  /** Its key has been used for other values, so it must be renewed before it can be sent. */
  wasSent = false;
  /** Rises when the data is replaced, which a form's widgets must begin again for. */
  generation = 0;
  readonly #options: DraftOptions;
  readonly #unsaved: StorageItem<Stamp & { revision: number }>;
  #stamp: Stamp = newStamp();
  #revision = 0;
  #isAhead = false;
  #isPaused = false;
  #failures = 0;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #inFlight: Promise<void> | undefined;

  constructor(options: DraftOptions) {
    super(0);
    this.#options = options;
    const { me, opened, form, runId } = options;
    const subject = ['request', opened.workflow, ...(runId ? [runId] : [])];
    this.storage = new StoredInput(me, subject, form);
    this.#unsaved = new StorageItem('draft', me, subject, hasSensitiveFields(form));
    this.uploads = new Uploads({
      storage: this.storage.files,
      edit: (change) => this.edit(change(this.data)),
      onChange: () => this.#changed(),
    });
    const unsaved = this.#unsaved.read();
    if (unsaved) {
      const { revision, ...stamp } = unsaved;
      [this.data, this.#stamp, this.#revision, this.#isAhead] = [this.storage.read(), stamp, revision, true];
      if (!this.#continues(opened.draft)) this.conflict = { other: opened.draft };
    } else this.#take(opened.draft);
    // A sensitive form's values do not outlast a reload, but the key of its last send does.
    const triedKey = this.storage.idempotencyKey.read();
    const isLost = triedKey && !unsaved && !opened.draft && hasSensitiveFields(form);
    if (isLost) this.#stamp.key = triedKey;
    if (unsaved || opened.draft || isLost) this.resumed = triedKey ? 'tried' : 'unsent';
  }

  get reason(): string {
    return this.#stamp.reason;
  }

  get isEdited(): boolean {
    return this.data !== this.#options.initial || this.reason !== '';
  }

  /** Whether a save or an upload is under way, which goes on after the form has closed. */
  get isBusy(): boolean {
    return this.#timer !== undefined || this.#inFlight !== undefined || this.uploads.running.length > 0;
  }

  /** Whether closing the tab now would lose something. */
  get isAtRisk(): boolean {
    return this.uploads.running.length > 0 || (this.#isAhead && !(this.#maySave && this.#failures === 0));
  }

  get #maySave(): boolean {
    return this.#options.opened.hasInputForm && !this.#isPaused && !this.conflict && !this.wasSent;
  }

  edit(data: unknown, reason = this.reason): void {
    this.data = data;
    this.#stamp = { ...this.#stamp, reason };
    this.#keepInTab();
    this.#saveSoon();
    this.#changed();
  }

  /** Saves now, if there is anything to save. */
  readonly save = (): void => {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (this.#isAhead && this.#maySave) this.#inFlight ??= this.#exchange();
  };

  /**
   * Calls `send` with the idempotency key, and returns undefined if that `wasSent` before. No save runs meanwhile, since
   * one that came late would bring the draft back.
   */
  async sendWith<Result extends { duplicate: boolean }>(
    send: (idempotencyKey: string) => Promise<Result>,
  ): Promise<Result | undefined> {
    this.#isPaused = true;
    this.#keepInTab();
    this.storage.idempotencyKey.write(this.#stamp.key);
    try {
      await Promise.race([this.#inFlight, new Promise((resume) => setTimeout(resume, 3 * delayMs))]);
      const result = await send(this.#stamp.key);
      // If this fails, a draft stays that cannot be sent again.
      if (result.duplicate) await this.#discardSent().catch(() => {});
      this.#forget();
      return result;
    } catch (error) {
      this.#isPaused = false;
      this.wasSent = hasCode(error, 'idempotency_conflict');
      if (hasCode(error, 'invalid_input', 'version_conflict')) this.storage.idempotencyKey.write(undefined);
      // The server would refuse the draft of a closed request.
      if (!hasCode(error, 'request_closed')) this.#saveSoon();
      this.#changed();
      if (this.wasSent) return undefined;
      throw error;
    }
  }

  /** For the amendment of a request that has closed, whose draft the server drops. */
  stopSaving(): void {
    if (this.isEdited) this.#keepInTab();
    this.#isPaused = true;
  }

  /** Makes it another request than the one that was sent with its key. */
  renew(): void {
    this.#stamp = { ...this.#stamp, key: randomUuid() };
    this.storage.idempotencyKey.write(undefined);
    // Sending has removed the draft on the server.
    [this.resumed, this.wasSent, this.#revision] = [undefined, false, 0];
    this.keepMine();
  }

  keepMine(): void {
    if (this.conflict) this.#revision = this.conflict.other?.revision ?? 0;
    this.conflict = undefined;
    this.edit(this.data);
  }

  takeOther(): void {
    this.#restart(this.conflict?.other ?? null);
  }

  async discard(): Promise<void> {
    const { intake, opened, runId } = this.#options;
    const wasPaused = this.#isPaused;
    this.#isPaused = true;
    try {
      await this.#inFlight;
      if (opened.hasInputForm) await intake.discardDraft(opened.workflow, { runId });
      this.#restart(null);
    } finally {
      this.#isPaused = wasPaused;
    }
  }

  /** After a send that only seemed to fail, the draft may have been saved anew. */
  async #discardSent(): Promise<void> {
    const { intake, opened, runId } = this.#options;
    const { draft } = await intake.get(opened.workflow, { runId });
    if (draft && unpack(draft.data).key === this.#stamp.key)
      await intake.discardDraft(opened.workflow, { runId });
  }

  #restart(saved: Saved): void {
    for (const upload of this.uploads.running) upload.cancel();
    this.uploads.failed = [];
    this.#forget();
    this.#take(saved);
    this.generation += 1;
    this.#changed();
  }

  #forget(): void {
    clearTimeout(this.#timer);
    this.storage.forget();
    this.#unsaved.write(undefined);
    [this.#timer, this.conflict, this.resumed] = [undefined, undefined, undefined];
    [this.#isAhead, this.wasSent, this.status, this.#failures] = [false, false, 'untouched', 0];
  }

  #take(saved: Saved): void {
    const { data, key, reason = '' } = saved ? unpack(saved.data) : { data: this.#options.initial };
    this.data = data;
    this.#revision = saved?.revision ?? 0;
    this.#stamp = { ...newStamp(), reason, ...(key && { key }) };
  }

  /** Whether the server's draft is the one that this form last saw or wrote. */
  #continues(saved: Saved): boolean {
    if (!saved) return this.#revision === 0;
    const { writer, key = this.#stamp.key } = unpack(saved.data);
    if (writer === this.#stamp.writer) this.#revision = saved.revision;
    return saved.revision === this.#revision && key === this.#stamp.key;
  }

  #keepInTab(): void {
    this.#isAhead = true;
    this.storage.write(this.data);
    this.#unsaved.write({ ...this.#stamp, revision: this.#revision });
  }

  #saveSoon(afterMs = delayMs): void {
    if (!this.#isAhead || !this.#maySave) return;
    if (this.#failures === 0) this.status = 'saving';
    this.#timer ??= setTimeout(this.save, afterMs);
  }

  async #exchange(): Promise<void> {
    const { intake, opened, runId, onSaved } = this.#options;
    const [data, stamp] = [this.data, this.#stamp];
    const packed = pack(data, stamp);
    try {
      const saved = await intake.saveDraft(opened.workflow, packed, {
        runId,
        revision: this.#revision,
        outlivesPage: true,
      });
      [this.#revision, this.#failures, this.status] = [saved.revision, 0, 'saved'];
      if (data === this.data && stamp === this.#stamp && !this.#isPaused) {
        this.#isAhead = false;
        this.#unsaved.write(undefined);
        this.storage.write(null);
      }
      this.#saveSoon();
      onSaved();
    } catch (error) {
      await this.#recover(error);
    }
    this.#inFlight = undefined;
    this.#changed();
  }

  async #recover(error: unknown): Promise<void> {
    const { intake, opened, runId } = this.#options;
    this.#failures += 1;
    this.status = hasCode(error, 'payload_too_large') ? 'too_large' : 'failed';
    if (hasCode(error, 'version_conflict')) {
      const now = await intake.get(opened.workflow, { runId }).catch(() => undefined);
      if (now && !this.#isPaused && !this.#continues(now.draft)) this.conflict = { other: now.draft };
    } else if (!hasCode(error, 'unreachable', 'internal_error', 'database_unavailable', 'unauthenticated'))
      return;
    if (this.#failures <= maxRetries) this.#saveSoon(Math.min(delayMs * 2 ** this.#failures, maxRetryMs));
  }

  #changed(): void {
    this.publish(this.read() + 1);
  }
}

function newStamp(): Stamp {
  return { key: randomUuid(), writer: randomUuid(), reason: '' };
}

/** A cleared field is saved as null, or its default would come back. */
function pack(data: unknown, stamp: Stamp): unknown {
  const values = replaceAll(data, undefined, null);
  return isObject(values) ? { ...values, $draft: stamp } : values;
}

/** A draft that a host's own code saved has no stamp. */
function unpack(saved: unknown): Partial<Stamp> & { data: unknown } {
  if (!isObject(saved)) return { data: saved };
  const { $draft: stamp, ...values } = saved;
  return { ...(stamp as Partial<Stamp>), data: replaceAll(values, null, undefined) };
}

function replaceAll(value: unknown, from: unknown, to: unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => replaceAll(item, from, to));
  if (!isObject(value)) return value === from ? to : value;
  return Object.fromEntries(Object.entries(value).map(([name, part]) => [name, replaceAll(part, from, to)]));
}
