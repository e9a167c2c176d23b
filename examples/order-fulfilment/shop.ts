import { createEngine, defineService, type SignalRequest } from 'batonflow';
import { createHandler, httpDestination, webhookHandler } from 'batonflow/http';
import { openBooks } from './books.ts';
import { fulfilment } from './fulfilment.ts';
import { hasToken, listen, secret, shopUrl, warehouseUrl } from './serving.ts';
import { shopService } from './shop-service.ts';
import { warehouse } from './warehouse-contract.ts';

const engine = await createEngine({
  database: process.env.DATABASE_URL || undefined,
  dataDir: process.env.DATA_DIR ?? '.batonflow/shop',
  workflows: [fulfilment],
  services: [warehouse],
  serviceContributors: [shopService],
  destinations: { warehouse: httpDestination({ url: `${warehouseUrl}/hooks`, secret }) },
});
await openBooks(engine);
await engine.start();

// The ingress is the relay's alone, so a signal from the warehouse goes through this process's outbox too.
const signalsFromWarehouse = defineService('workflow.signals', {
  post: {
    async handle(request: SignalRequest, delivery) {
      const { receipts, outbox } = engine.asDelivery(delivery);
      await receipts.once(delivery.idempotencyKey, (tx) =>
        outbox.enqueue('workflow.signals.post', request, { tx }),
      );
    },
  },
});

listen(
  engine,
  shopUrl,
  webhookHandler({ secret, services: [signalsFromWarehouse], logger: engine.logger }),
  createHandler(engine, {
    authenticate: (request) =>
      hasToken(request)
        ? { tenant: 'acme', userId: 'erin', rights: ['runs:start', 'runs:operate', 'documents:publish'] }
        : null,
  }),
);
