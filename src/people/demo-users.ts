import { z } from 'zod';
import { type Identity, identitySchema, rights } from '../core/identity.ts';
import { check } from '../core/validation.ts';
import { deciderFields, type Person } from './directory.ts';

/** A made-up person, as a configuration lists them for `batonflow dev` and for tests. */
export type DemoUserOptions = Identity & Pick<Person, 'name' | 'title' | 'email' | 'manager' | 'attributes'>;

const demoUserSchema = z
  .strictObject({
    ...identitySchema.shape,
    rights: z.array(z.enum(rights)).default(['tasks:work', 'runs:start']),
    name: z.string().optional(),
    title: z.string().optional(),
    email: z.string().optional(),
    ...deciderFields,
  })
  .transform((user) => ({
    ...user,
    name: user.name ?? user.userId,
    canAnswer: user.rights.includes('tasks:work'),
  }));

export function checkDemoUsers(users: unknown): z.output<typeof demoUserSchema>[] {
  return check(z.array(demoUserSchema).min(1), users, 'invalid_configuration', 'The list demoUsers');
}
