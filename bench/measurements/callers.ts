/** Does `work` for each number below `count`, from `callers` callers who each wait for their answer. */
export async function fromCallers(
  callers: number,
  count: number,
  work: (index: number, caller: number) => Promise<unknown>,
): Promise<void> {
  let next = 0;
  await Promise.all(
    Array.from({ length: callers }, async (_, caller) => {
      while (next < count) await work(next++, caller);
    }),
  );
}
