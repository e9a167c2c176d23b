const asJson = (value) =>
  JSON.parse(JSON.stringify(value, (_, each) => (typeof each === 'bigint' ? `${each}n` : each)));

/** What the methods of 0.1.0 return about everything that is stored. */
export async function readAll(engine, people) {
  const admin = engine.asSystem('acme');
  const seen = {};
  const read = async (name, reading) => {
    seen[name] = await reading.catch(({ code, message }) => ({ refused: code ?? message }));
    return seen[name];
  };
  for (const { runId } of (await read('runs.list', admin.runs.list({ limit: 100 }))).items)
    for (const method of ['get', 'history', 'signals', 'pending'])
      await read(`runs.${method} ${runId}`, admin.runs[method](runId));
  const status = ['pending', 'claimed', 'completed', 'canceled', 'expired'];
  for (const { taskId } of (await read('tasks.list', admin.tasks.list({ status }))).items) {
    for (const method of ['get', 'progress', 'comments', 'getDraft'])
      await read(`tasks.${method} ${taskId}`, people.ann.tasks[method](taskId));
    await read(`attachments.list ${taskId}`, people.ann.attachments.list(taskId));
  }
  await read('tasks.activity', admin.tasks.activity({ limit: 100 }));
  for (const name of ['schedules', 'documents', 'forms', 'taskDefinitions'])
    await read(name, admin[name].list());
  await read('outbox.deadLetters', admin.outbox.deadLetters());
  await read('calendar', admin.calendar.get());
  await read('apiKeys', engine.apiKeys.list('acme'));
  for (const [name, person] of Object.entries(people)) {
    if (name === 'admin') continue;
    await read(
      `tasks.list ${name}`,
      person.tasks.list().then(({ items }) => items.map(({ taskId }) => taskId)),
    );
    await read(`tasks.count ${name}`, person.tasks.count());
    await read(`people.getAbsence ${name}`, person.people.getAbsence());
    for (const method of ['list', 'getPreferences', 'getWebhook'])
      await read(`notifications.${method} ${name}`, person.notifications[method]());
  }
  return asJson(seen);
}

/** A line for each value of `before` that is no longer there. An object may have gained fields. */
export function differences(before, after, path = '') {
  const isAlike = before && after && typeof before === 'object' && before.length === after.length;
  if (isAlike)
    return Object.keys(before).flatMap((key) => differences(before[key], after[key], `${path}/${key}`));
  return before === after ? [] : [`${path}: ${JSON.stringify(before)} is now ${JSON.stringify(after)}`];
}
