import type { SignalAddress } from './branches.ts';
import { Heap } from './heap.ts';
import { isInTime, type Mailbox, type PendingEvent, subjectOf, type WaitMatch } from './mailbox.ts';
import type { OpenWait } from './open-step.ts';

/** A wait, from when it begins to listen until it stops. */
interface Listener {
  wait: OpenWait | undefined;
  /** Of two that could take the same thing, the one that began to listen first does. */
  rank: number;
}

/** The events of an open subject whose wait has lost a race or timed out. Another wait may be listening for the same. */
interface GivenUp {
  lost: Set<string>;
  timedOut: Set<string>;
}

interface WaitChanges {
  waits: Set<OpenWait>;
  subjects: Set<string>;
}

const none: ReadonlySet<never> = new Set();

/** The waits and sleeps whose outcome something still awaits. The others take no signal and set no timer. */
export class ListeningWaits {
  /** By subject. */
  readonly givenUp = new Map<string, GivenUp>();
  /** While it is set, whatever changes is added to it. */
  changes: WaitChanges | undefined;
  readonly #signals: object;
  readonly #mailbox: Mailbox;
  readonly #isStrict: boolean;
  readonly #all = new Map<OpenWait, Listener>();
  readonly #forEvents = new Set<OpenWait>();
  readonly #withoutSignals = new Set<OpenWait>();
  /** How many listen for each signal in each branch. */
  readonly #counts = new Map<string, number>();
  #lastRank = 0;
  // A wait is indexed at the first look-up after its turn. By then a replay has given it its recorded deadline and branch.
  readonly #unindexed = new Set<OpenWait>();
  readonly #timers = new Heap<{ listener: Listener; dueAt: number }>(
    (a, b) => a.dueAt - b.dueAt || a.listener.rank - b.listener.rank,
  );
  readonly #matches = new Heap<{ listener: Listener; pending: PendingEvent }>(
    (a, b) => a.pending.seq - b.pending.seq || a.listener.rank - b.listener.rank,
  );
  readonly #bySignal = new Map<string, Set<OpenWait>>();
  readonly #byAddress = new Map<string, Set<OpenWait>>();
  readonly #bySubject = new Map<string, Set<OpenWait>>();
  readonly #newForSignals = new Set<OpenWait>();

  /** A run that is not strict takes an answer whether or not anything would read it, and so gives nothing up. */
  constructor(signals: object, mailbox: Mailbox, isStrict: boolean) {
    this.#isStrict = isStrict;
    this.#signals = signals;
    this.#mailbox = mailbox;
  }

  /** In the order in which they began to listen. */
  all(): IterableIterator<OpenWait> {
    return this.#all.keys();
  }

  has(wait: OpenWait): boolean {
    return this.#all.has(wait);
  }

  get size(): number {
    return this.#all.size;
  }

  /** Those that are not sleeps. */
  get forEvents(): ReadonlySet<OpenWait> {
    return this.#forEvents;
  }

  get withoutSignals(): ReadonlySet<OpenWait> {
    return this.#withoutSignals;
  }

  signalsOf({ event }: OpenWait): string[] {
    return event.names.filter((name) => Object.hasOwn(this.#signals, name));
  }

  subjectsOf({ event }: OpenWait): string[] {
    const names = event.names.filter((name) => !Object.hasOwn(this.#signals, name));
    return names.length === 0 ? names : [...new Set(names.map(subjectOf))];
  }

  /** False if it was listening already. */
  add(wait: OpenWait): boolean {
    this.#noteChanged(wait);
    if (this.#all.has(wait)) return false;
    this.#all.set(wait, { wait, rank: ++this.#lastRank });
    this.#unindexed.add(wait);
    if (wait.event.names.length > 0) this.#forEvents.add(wait);
    if (this.signalsOf(wait).length === 0) this.#withoutSignals.add(wait);
    this.#count(wait, 1);
    return true;
  }

  delete(wait: OpenWait): void {
    const listener = this.#all.get(wait);
    if (!listener) return;
    listener.wait = undefined;
    this.#all.delete(wait);
    this.#forEvents.delete(wait);
    this.#withoutSignals.delete(wait);
    this.#count(wait, -1);
    this.#noteChanged(wait);
    if (this.#unindexed.delete(wait)) return;
    this.#newForSignals.delete(wait);
    this.#eachKey(wait, (index, key) => {
      const group = index.get(key);
      if (group?.delete(wait) && group.size === 0) index.delete(key);
    });
  }

  giveUp(wait: OpenWait, how: keyof GivenUp): void {
    if (!this.#isStrict) return;
    for (const name of wait.event.names) {
      const subject = subjectOf(name);
      if (!this.#mailbox.isOpen(subject)) continue;
      const givenUp = this.givenUp.get(subject) ?? { lost: new Set(), timedOut: new Set() };
      givenUp[how].add(name);
      this.givenUp.set(subject, givenUp);
      this.changes?.subjects.add(subject);
    }
  }

  /** Call it when one of the subject's events has arrived, or has been taken. */
  noteEvent(subject: string): void {
    if (!this.#mailbox.isOpen(subject) && this.givenUp.delete(subject)) this.changes?.subjects.add(subject);
    for (const wait of this.#bySubject.get(subject) ?? none) this.#findMatch(wait);
  }

  /** How many listen for the signal in that branch itself. */
  countIn(token: string | undefined, name: string): number {
    return this.#counts.get(signalKey(token, name)) ?? 0;
  }

  /** The one whose deadline comes first. */
  earliest(): OpenWait | undefined {
    this.#index();
    return this.#timers.first(({ listener }) => !!listener.wait)?.listener.wait;
  }

  /** The one that would take the signal. */
  accepting({ name, branch }: SignalAddress): OpenWait | undefined {
    this.#index();
    const named = this.#bySignal.get(name) ?? none;
    const addressed = typeof branch === 'string' ? (this.#byAddress.get(branch) ?? none) : named;
    const [fewer, more] = named.size < addressed.size ? [named, addressed] : [addressed, named];
    for (const wait of fewer) if ((more as ReadonlySet<OpenWait>).has(wait)) return wait;
    return undefined;
  }

  /** The earliest event of a subject that would settle one of them in time. */
  firstMatch(): WaitMatch | undefined {
    this.#index();
    const wait = this.#matches.first(
      ({ listener, pending }) => !!listener.wait && this.#mailbox.match(listener.wait)?.pending === pending,
    )?.listener.wait;
    return wait && this.#mailbox.match(wait);
  }

  forSubject(subject: string): ReadonlySet<OpenWait> {
    this.#index();
    return this.#bySubject.get(subject) ?? none;
  }

  /** The signals that any of them listens for. */
  signalNames(): string[] {
    this.#index();
    return [...this.#bySignal.keys()];
  }

  /** Those that have begun to listen for a signal since this was last asked. */
  takeNewForSignals(): OpenWait[] {
    this.#index();
    if (this.#newForSignals.size === 0) return [];
    const waits = [...this.#newForSignals];
    this.#newForSignals.clear();
    return waits;
  }

  #index(): void {
    if (this.#unindexed.size === 0) return;
    for (const wait of this.#unindexed) {
      const { dueAt } = wait.event;
      if (dueAt !== undefined) this.#timers.push({ listener: this.#all.get(wait) as Listener, dueAt });
      this.#eachKey(wait, (index, key) => {
        index.set(key, (index.get(key) ?? new Set<OpenWait>()).add(wait));
        if (index === this.#bySignal) this.#newForSignals.add(wait);
      });
      if (this.#bySubject.size > 0) this.#findMatch(wait);
    }
    this.#unindexed.clear();
  }

  #eachKey(wait: OpenWait, visit: (index: Map<string, Set<OpenWait>>, key: string) => void): void {
    const signals = this.signalsOf(wait);
    for (const name of signals) visit(this.#bySignal, name);
    if (signals.length > 0)
      for (const address of wait.event.branch?.addresses ?? []) visit(this.#byAddress, address);
    for (const subject of this.subjectsOf(wait)) visit(this.#bySubject, subject);
  }

  #findMatch(wait: OpenWait): void {
    const pending = this.#mailbox.match(wait)?.pending;
    if (pending && isInTime(pending.recordedAt, wait))
      this.#matches.push({ listener: this.#all.get(wait) as Listener, pending });
  }

  #count(wait: OpenWait, change: number): void {
    for (const name of this.signalsOf(wait)) {
      const key = signalKey(wait.scope?.branch?.token, name);
      const count = (this.#counts.get(key) ?? 0) + change;
      if (count > 0) this.#counts.set(key, count);
      else this.#counts.delete(key);
    }
  }

  #noteChanged(wait: OpenWait): void {
    if (!this.changes) return;
    this.changes.waits.add(wait);
    for (const subject of this.subjectsOf(wait)) this.changes.subjects.add(subject);
  }
}

/** For maps. No branch's token holds a space. */
export function signalKey(token: string | undefined, name: string): string {
  return `${token} ${name}`;
}
