import { defineService, PermanentError } from 'batonflow';
import { z } from 'zod';

/** A pretend mail service. It refuses one kind of address, so that the console has a dead letter to show. */
export const mail = defineService('mail', {
  send: {
    payload: z.object({ to: z.string(), subject: z.string() }),
    handle({ to }) {
      if (to.endsWith('.invalid')) throw new PermanentError(`The domain of ${to} takes no mail.`);
    },
  },
});
