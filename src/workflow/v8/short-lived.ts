/**
 * A copy of a literal that lives about as long as its run. V8 sees such objects survive one minor collection, and from
 * then on makes them in the old generation, where each keeps its whole run alive after the end. It does not follow copies.
 */
export function shortLived<Literal extends object>(literal: Literal): Literal {
  return { ...literal };
}
