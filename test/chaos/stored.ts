/**
 * Every run of the tenant with its events, commands, rounds and tasks, the shared tasks by their keys and the direct ones by their
 * tickets, and what is left in the outbox,
 * read through the export. A task has the `mappings` that its hook wrote.
 */
export async function readStored(engine, tenant) {
  const [runs, tasks, sharedTasks, entries] = [new Map(), new Map(), new Map(), []];
  const directTasks = new Map();
  const readers = {
    run: (run) => runs.set(run.runId, { ...run, events: [], commands: [], rounds: [], tasks: [] }),
    round: (round) => runs.get(round.runId).rounds.push(round),
    history: ({ runId, at, events, firstPosition }) =>
      runs
        .get(runId)
        .events.push(...events.map((event, index) => ({ ...event, at, place: firstPosition + index }))),
    command: (command) => runs.get(command.runId).commands.push(command),
    task(task) {
      tasks.set(task.taskId, Object.assign(task, { history: [], mappings: [] }));
      runs.get(task.executionId).tasks.push(task);
      const ticket =
        runs.get(task.executionId).workflowId === 'task:direct' ? task.contextData.ticket : undefined;
      if (ticket !== undefined) directTasks.set(ticket, [...(directTasks.get(ticket) ?? []), task]);
      if (task.sharedKey) sharedTasks.set(task.sharedKey, [...(sharedTasks.get(task.sharedKey) ?? []), task]);
    },
    taskHistory: (entry) => tasks.get(entry.taskId).history.push(entry),
    outboxEntry: (entry) => entries.push(entry),
  };
  for await (const { kind, fields } of engine.exportTenant(tenant)) readers[kind]?.(fields);
  for (const run of runs.values()) run.isRestart = run.events.some(({ type }) => type === 'restart_began');
  const { rows } = await engine.transaction((tx) =>
    tx.query('select * from public.mappings where tenant = $1', [tenant]),
  );
  for (const { task_id: taskId, user_id: userId, item } of rows)
    tasks.get(taskId).mappings.push({ userId, item });
  return { runs, sharedTasks, directTasks, entries };
}
