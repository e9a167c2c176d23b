/** Reports each use of the wall clock or of `Math.random`, until the function that it gives is called. */
export function watchAmbient(report: (use: string) => void): () => void {
  const RealDate = Date;
  const { now } = Date;
  const { random } = Math;
  const reporting = (use: string, real: () => number) => (): number => {
    report(use);
    return real();
  };
  Date.now = reporting('Date.now()', now);
  Math.random = reporting('Math.random()', random);
  globalThis.Date = new Proxy(RealDate, {
    construct(target, parameters, newTarget): object {
      if (parameters.length === 0) report('new Date()');
      return Reflect.construct(target, parameters, newTarget);
    },
  });
  return () => {
    globalThis.Date = RealDate;
    Date.now = now;
    Math.random = random;
  };
}
