import { concurrencies, rateLimits } from './definitions.ts';

/** The log's clock and the database's both drop fractions of a millisecond. */
const toleranceMs = 2;

/** Holds the handlers' own log against the limits, which span tenants. It keeps only times. */
export class LimitCheck {
  /** By limit and then by the tenant that it counts for, the moments at which a place was taken (1) or left (-1). */
  #changes = new Map();

  add({ deliveries }) {
    const visits = new Map();
    for (const { key, tenant, operation, payload, at } of deliveries) {
      const rate = rateLimits[operation];
      if (rate) this.#hold(operation, rate, tenant, at, at + rate.per - toleranceMs);
      if (payload.label !== 'enter' && payload.label !== 'leave') continue;
      const [runId] = key.split(':');
      const visit = visits.get(runId) ?? { tenant, workflow: payload.after };
      visits.set(runId, { ...visit, [payload.label]: Math.min(at, visit[payload.label] ?? at) });
    }
    // A run has its place from before its first call until after its last. One that may be canceled makes no `leave`.
    for (const { tenant, workflow, enter, leave } of visits.values())
      if (enter < leave) this.#hold(workflow, concurrencies[workflow], tenant, enter, leave);
  }

  /** Gives the most that each limit had at once. */
  check(must) {
    const peaks = {};
    for (const [name, byScope] of this.#changes) {
      const { limit } = rateLimits[name] ?? concurrencies[name];
      for (const [scope, changes] of byScope) {
        let held = 0;
        for (const [at, change] of changes.sort((a, b) => a[0] - b[0] || a[1] - b[1])) {
          held += change;
          peaks[name] = Math.max(peaks[name] ?? 0, held);
          if (change > 0 && held > limit)
            must(
              rateLimits[name] ? 'rateLimit' : 'concurrency',
              false,
              `${name} had ${held} of ${limit} for ${scope} at ${new Date(at).toISOString()}`,
            );
        }
      }
    }
    return peaks;
  }

  #hold(name, { perTenant }, tenant, from, until) {
    const byScope = this.#changes.get(name) ?? new Map();
    const scope = perTenant ? tenant : 'all tenants';
    if (!byScope.has(scope)) byScope.set(scope, []);
    byScope.get(scope).push([from, 1], [until, -1]);
    this.#changes.set(name, byScope);
  }
}
