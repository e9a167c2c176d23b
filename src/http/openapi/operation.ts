import type { z } from 'zod';
import type { Right } from '../../core/identity.ts';

export interface Operation {
  /** Names the method of a generated client. */
  id: string;
  summary: string;
  description?: string;
  /** Any one of them is enough. With none, being signed in is. */
  rights: readonly Right[];
  query?: z.ZodObject;
  body?: z.ZodType | Media;
  /** The field of the body that the header `Idempotency-Key` stands in for. */
  keyField?: string;
  /** Null is an answer without a body. */
  answers: Partial<Record<200 | 201 | 202 | 204, z.ZodType | Media | null>>;
}

/** A body that is not plain JSON, by media type. Null is any bytes. */
export interface Media {
  media: Record<string, z.ZodType | null>;
}

/** Paths are under `/v1`. */
export type Operations = Record<`${'GET' | 'POST' | 'PUT' | 'DELETE'} /${string}`, Operation>;

export const noContent: Operation['answers'] = { 204: null };

export const taskReaders: Right[] = ['tasks:work', 'tasks:admin'];
