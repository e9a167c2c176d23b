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

  override _writev(writes: { chunk: Buffer }[], done: (error?: Error) => void): void {
    this.#exchange(Buffer.concat(writes.map(({ chunk }) => chunk))).then(() => done(), done);
  }

  async #exchange(request: Buffer): Promise<void> {
    const reply: Buffer[] = [];
    // PGlite's other raw calls keep every reply for good. Its bytes are a view that it will overwrite.
    await this.#pglite.execProtocolRawStream(request, {
      syncToFs: false,
      onRawData: (bytes) => reply.push(Buffer.from(bytes)),
    });
    // PGlite is synchronous, so a reply at once would let a busy engine starve timers and sockets.
    await new Promise((resolve) => setImmediate(resolve));
    for (const bytes of reply) this.push(bytes);
  }

  override _final(done: () => void): void {
    this.push(null);
    done();
  }
}
