import { Duplex } from 'node:stream';
import { setImmediate } from 'node:timers';
import type { PGlite } from '@electric-sql/pglite';

/** Stands in for the network, so that an ordinary `pg` client talks to PGlite. */
export class EmbeddedSocket extends Duplex {
  readonly #pglite: PGlite;

  constructor(pglite: PGlite) {
    super();
    this.#pglite = pglite;
  }

  connect(): void {
    process.nextTick(() => this.emit('connect'));
  }

  setNoDelay(): void {}

  override _read(): void {}

  override _writev(writes: { chunk: Buffer }[], done: () => void): void {
    const reply = this.#pglite.execProtocolRawSync(Buffer.concat(writes.map(({ chunk }) => chunk)));
    // PGlite is synchronous, so a reply at once would let a busy engine starve timers and sockets.
    setImmediate(() => {
      if (reply.length > 0) this.push(reply);
      done();
    });
  }

  override _final(done: () => void): void {
    this.push(null);
    done();
  }
}
