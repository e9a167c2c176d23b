import { timeBudgets } from '../../dist/core/limits.js';
import { Causes, hostileTenant } from '../support/hostile/causes.ts';
import { hostileOptions } from '../support/hostile/definitions.ts';
import { hostOn } from '../support/hostile/host.ts';

const hour = 3_600_000;

/** Adds the hostile tenant's code to a worker's `options`. Gives a function that gives its host. */
export function addHostile(options, { directory, hosts }, engineOf) {
  // With budgets that never run out, the quiet tenants finish only if they do not wait for what hangs. A recorder is
  // inside a transaction, which only its budget can end.
  Object.assign(timeBudgets, { schemaMs: hour, directoryMs: hour, recorderMs: 500 });
  const causes = new Causes(directory);
  const { directory: crowds, ...rest } = hostileOptions(causes, hosts, engineOf);
  for (const [name, value] of Object.entries(rest)) options[name] = options[name]?.concat(value) ?? value;
  const company = options.directory;
  const ofCompany = (tenant, method, name) =>
    tenant === hostileTenant ? undefined : company[method](tenant, name);
  options.directory = {
    ...crowds,
    find: (tenant, userId) => ofCompany(tenant, 'find', userId) ?? crowds.find(tenant, userId),
    holdersOf(tenant, role) {
      const holders = ofCompany(tenant, 'holdersOf', role);
      return holders?.length > 0 ? holders : crowds.holdersOf(tenant, role);
    },
  };
  return () => hostOn(engineOf(), causes);
}
