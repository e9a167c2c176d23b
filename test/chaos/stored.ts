/** Every run with its events, commands and tasks, and what is left in the outbox, read through the export. */
export async function readStored(engine, tenants) {
  const [runs, tasks, entries] = [new Map(), new Map(), []];
  const readers = {
    run: (run) => runs.set(run.runId, { ...run, events: [], commands: [], tasks: [] }),
    history: ({ runId, at, events, firstPosition }) =>
      runs
        .get(runId)
        .events.push(...events.map((event, index) => ({ ...event, at, place: firstPosition + index }))),
    command: (command) => runs.get(command.runId).commands.push(command),
    task(task) {
      tasks.set(task.taskId, Object.assign(task, { history: [] }));
      runs.get(task.executionId).tasks.push(task);
    },
    taskHistory: (entry) => tasks.get(entry.taskId).history.push(entry),
    outboxEntry: (entry) => entries.push(entry),
  };
  for (const tenant of tenants)
    for await (const { kind, fields } of engine.exportTenant(tenant)) readers[kind]?.(fields);
  return { runs, entries };
}
