import { Heap } from '../../workflow/execution/heap.ts';
import type { ListeningWaits } from '../../workflow/execution/listening.ts';
import { isInTime } from '../../workflow/execution/mailbox.ts';
import type { OpenWait } from '../../workflow/execution/open-step.ts';
import { bytesOf, type Command, type SignalBody } from '../storage/commands.ts';

type Signal = Command<SignalBody>;

export type NextInput =
  | { kind: 'timer'; wait: OpenWait }
  | { kind: 'event'; wait: OpenWait }
  | { kind: 'signal'; wait: OpenWait; command: Signal }
  | { kind: 'command'; command: Command };

/** Decides what a run takes next: commands in their order, timers at their due time, and signals when awaited. */
export class CommandQueue {
  /** The last stored command that has been applied or parked. */
  lastSeq = 0;
  #parked: ParkedSignals | undefined;
  #unread: readonly Command[] = [];
  #next = 0;

  get parkedBytes(): number {
    return this.#parked?.bytes ?? 0;
  }

  /** Replaces the commands that are still unread. */
  offer(commands: readonly Command[]): void {
    this.#unread = commands;
    this.#next = 0;
  }

  /** Undefined when the run has to wait. It takes nothing that came at or after `deadlineAt`. */
  take(waits: ListeningWaits | undefined, now: number, deadlineAt: number): NextInput | undefined {
    const earliest = waits?.earliest();
    const dueAt = earliest?.event.dueAt ?? Number.POSITIVE_INFINITY;
    const timer = dueAt <= now && dueAt < deadlineAt ? earliest : undefined;
    const newWaits = waits?.takeNewForSignals() ?? [];
    const parked = waits && this.#parked?.firstAwaited(waits, newWaits);
    const match = waits?.firstMatch();
    if (match && match.pending.seq < (parked?.seq ?? Number.POSITIVE_INFINITY)) {
      const isLate = timer && !isInTime(match.pending.recordedAt, timer);
      return isLate ? { kind: 'timer', wait: timer } : { kind: 'event', wait: match.wait };
    }

    for (;;) {
      const command = parked ?? this.#unread[this.#next];
      if (timer && !(command && isInTime(command.recordedAt, timer))) return { kind: 'timer', wait: timer };
      if (!command || command.recordedAt >= deadlineAt) return undefined;
      if (parked) this.#parked?.remove(parked);
      else this.#advance(command);
      if (!isSignal(command)) return { kind: 'command', command };
      const wait = waits && waitFor(waits, command);
      if (wait) return { kind: 'signal', wait, command };
      this.#park(command);
    }
  }

  get unread(): readonly Command[] {
    return this.#unread.slice(this.#next);
  }

  /** For a run whose function will take nothing more: all the unread commands but its signals. */
  takeRest(): Command[] {
    const rest = this.unread;
    for (const command of rest) {
      this.#advance(command);
      if (isSignal(command)) this.#park(command);
    }
    return rest.filter((command) => !isSignal(command));
  }

  /** Removes all the parked signals, and returns them in their order. */
  takeParked(): Signal[] {
    const signals = this.#parked?.takeAll() ?? [];
    this.#parked = undefined;
    return signals;
  }

  /** Whether a parked signal came by `signalWithStart`, and so must go on to a run that takes it. */
  get hasSignalsToForward(): boolean {
    return !!this.#parked?.toForward;
  }

  #advance({ seq }: Command): void {
    this.#next++;
    this.lastSeq = seq ?? this.lastSeq;
  }

  #park(signal: Signal): void {
    this.#parked ??= new ParkedSignals();
    this.#parked.add(signal);
  }
}

/** The signals that came before their wait. */
class ParkedSignals {
  bytes = 0;
  /** How many came by `signalWithStart`. */
  toForward = 0;
  /** By name, and then by address. */
  readonly #queues = new Map<string, Map<string | null, Heap<Signal>>>();
  /** Holds the first of each queue that a wait accepts, and some that have stopped being that. */
  readonly #awaited = new Heap(bySeq);

  add(signal: Signal): void {
    const named = this.#queues.get(signal.body.name) ?? new Map<string | null, Heap<Signal>>();
    const queue = named.get(signal.branch) ?? new Heap(bySeq);
    this.#queues.set(signal.body.name, named.set(signal.branch, queue));
    queue.push(signal);
    this.bytes += bytesOf(signal.body);
    if (signal.body.start) this.toForward++;
  }

  /** The oldest that a wait accepts. `newWaits` have begun to listen since this was last asked. */
  firstAwaited(waits: ListeningWaits, newWaits: readonly OpenWait[]): Signal | undefined {
    for (const { event } of newWaits)
      for (const name of event.names.filter((each) => this.#queues.has(each)))
        for (const address of [null, ...(event.branch?.addresses ?? [])]) this.#consider(name, address);
    return this.#awaited.first(
      (signal) => this.#firstOf(signal.body.name, signal.branch) === signal && !!waitFor(waits, signal),
    );
  }

  /** Takes what `firstAwaited` returned. */
  remove({ body, branch }: Signal): void {
    const named = this.#queues.get(body.name);
    named?.get(branch)?.pop();
    if (!this.#firstOf(body.name, branch)) named?.delete(branch);
    if (named?.size === 0) this.#queues.delete(body.name);
    this.#consider(body.name, branch);
    this.bytes -= bytesOf(body);
    if (body.start) this.toForward--;
  }

  takeAll(): Signal[] {
    const signals: Signal[] = [];
    for (const named of this.#queues.values())
      for (const queue of named.values())
        for (let signal = queue.peek(); signal; signal = queue.peek()) {
          signals.push(signal);
          queue.pop();
        }
    return signals.sort(bySeq);
  }

  #consider(name: string, address: string | null): void {
    const first = this.#firstOf(name, address);
    if (first) this.#awaited.push(first);
  }

  #firstOf(name: string, address: string | null): Signal | undefined {
    return this.#queues.get(name)?.get(address)?.peek();
  }
}

function bySeq(a: Signal, b: Signal): number {
  return (a.seq as number) - (b.seq as number);
}

function waitFor(waits: ListeningWaits, { body, branch }: Signal): OpenWait | undefined {
  return waits.accepting({ name: body.name, branch });
}

function isSignal(command: Command): command is Signal {
  return command.body.kind === 'signal';
}
