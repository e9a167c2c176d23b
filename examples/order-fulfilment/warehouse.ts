import { createEngine, defineService } from 'batonflow';
import { httpDestination, webhookHandler } from 'batonflow/http';
import { openBooks, undo, write } from './books.ts';
import { listen, secret, shopUrl, warehouseUrl } from './serving.ts';
import { Reservation } from './warehouse-contract.ts';

// The warehouse runs no workflows. It uses the engine for its receipts and its outbox.
const engine = await createEngine({
  database: process.env.DATABASE_URL || undefined,
  dataDir: process.env.DATA_DIR ?? '.batonflow/warehouse',
  destinations: { 'workflow.signals': httpDestination({ url: `${shopUrl}/hooks`, secret }) },
});
await openBooks(engine);
await engine.start();

const warehouse = defineService('warehouse', {
  reserve: {
    payload: Reservation,
    async handle({ orderId }, delivery) {
      const { receipts, outbox } = engine.asDelivery(delivery);
      const runId = delivery.headers['x-workflow-id'] as string;
      // The receipt, the warehouse's own row and its reply commit together.
      await receipts.once(delivery.idempotencyKey, async (tx) => {
        await write(tx, delivery, orderId, 'reserved');
        await outbox.enqueue(
          'workflow.signals.post',
          { runId, name: 'reserved', payload: { shelf: 'B7' } },
          { tx },
        );
      });
    },
  },
  release: { handle: (step, delivery) => undo(engine, step, delivery, 'released') },
});

listen(engine, warehouseUrl, webhookHandler({ secret, services: [warehouse], logger: engine.logger }));
