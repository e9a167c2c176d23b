import type { Path } from '../form.ts';

/** Takes a fault, with its place in the form. */
export type Report = (path: Path, message: string) => void;
