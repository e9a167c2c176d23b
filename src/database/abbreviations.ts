// The JSON that the engine writes for every step repeats a few phrases. Each is stored as a control character, which
// JSON never holds, and a letter. So a text that was stored in full expands to itself.

/** A phrase's place is its code in stored data: add to the end, up to 94, and never change or remove one. */
const phrases: readonly string[] = [
  // Encoded values, alone and within an event.
  '{"json":',
  String.raw`"{\"json\":`,
  // Actors.
  ',"actor":{"kind":"system","reason":"',
  ',"actor":{"kind":"system","reason":"application"}',
  ',"actor":{"kind":"user","userId":"',
  ',"actor":{"kind":"service","serviceId":"',
  // History, and the bodies of commands.
  '{"type":"',
  String.raw`[{"type":"run_started","input":"{\"json\":`,
  '}","seed":"',
  ',"format":2}',
  ',{"type":"action_scheduled","action":"',
  String.raw`","mode":"call","payload":"{\"json\":`,
  String.raw`","mode":"dispatch","payload":"{\"json\":`,
  String.raw`","mode":"record","payload":"{\"json\":`,
  '}","target":"',
  '","step":',
  '[{"type":"action_completed","step":',
  '{"type":"action_completed","step":',
  ',{"type":"action_committed","step":',
  String.raw`,"result":"{\"json\":`,
  String.raw`,"payload":"{\"json\":`,
  ',{"type":"wait_started","names":[',
  '{"type":"signal_received",',
  '{"type":"event_received","name":"',
  ',{"type":"event_taken","step":',
  '{"type":"timer_fired","step":',
  '{"type":"state_changed","state":"',
  String.raw`,{"type":"run_completed","result":"{\"json\":`,
  ',"recordedAt":',
  '{"kind":"event","name":"',
  // Retry policies.
  '{"maxAttempts":',
  ',"deferForMs":86400000',
  ',"initialDelayMs":1000,"maxDelayMs":300000,"timeoutMs":300000',
  ',"stallsRun":true',
  ',"hasUndo":false',
  // A task's events.
  String.raw`createHumanTask","mode":"record","payload":"{\"json\":{\"taskType\":\"`,
  String.raw`\"taskType\":\"`,
  String.raw`\",\"assignTo\":{\"`,
  String.raw`,\"contextData\":`,
  String.raw`}","target":"tasks","label":"a task of type \"`,
  String.raw`{\"taskId\":\"`,
  String.raw`\",\"status\":\"pending\",\"formId\":\"`,
  String.raw`\",\"assignment\":{\"roles\":[`,
  ',"events":[{"name":"Task:',
  String.raw`:Created","payload":"{\"json\":{\"taskId\":\"`,
  ':Complete","Task:',
  ':Canceled","Task:',
  String.raw`:Claimed","payload":"{\"json\":{\"userId\":\"`,
  String.raw`:Complete","payload":"{\"json\":`,
  String.raw`,"details":"{\"json\":{\"outcome\":\"`,
  String.raw`\",\"votes\":[{\"actor\":{\"kind\":\"user\",\"userId\":\"`,
  String.raw`\"outcome\":\"approved\",\"data\":`,
  String.raw`\"types\":[[[\"votes\",0,\"at\"],\"date\"]`,
  ',"closes":{"code":"task_closed","message":"Task ',
  ' was completed, and has no more events."}',
  // A task's audit.
  '{"json":{"after":{"assignment":{"roles":[',
  ',"priority":"medium","dueDate":',
  ',"types":[[["after","dueDate"],"date"]]}',
  '{"json":{"formData":',
  ',"outcome":"approved"',
  ',"seen":{"formType":"',
  '","formId":"',
  '","formVersion":',
  ',"description":null',
  ',"contextData":',
  ',"locale":null,"timeZone":null}',
  ',"channel":"',
  '","bulk":false}',
  ',"types":[[["seen","locale"],"undefined"],[["seen","timeZone"],"undefined"]]}',
];

const mark = '\u0001';
const codes = new Map(phrases.map((phrase, place) => [phrase, mark + String.fromCharCode(33 + place)]));
const phrasesByCode = new Map(Array.from(codes, ([phrase, code]) => [code, phrase]));
const longestFirst = [...phrases].sort((one, other) => other.length - one.length);
const anyPhrase = new RegExp(longestFirst.map((each) => each.replace(/[\\[\]{}.]/g, '\\$&')).join('|'), 'g');
const anyCode = new RegExp(`${mark}.`, 'g');

/** Reads are limited by stored bytes, so no row may hide much more than it shows. */
const maxLength = 2000;

/** Shortens JSON for storage. The result is no longer JSON. */
export function abbreviate(json: string): string {
  return json.length > maxLength ? json : json.replace(anyPhrase, (phrase) => codes.get(phrase) as string);
}

/** Takes JSON, whether abbreviated or not. */
export function expand<Json extends string = string>(stored: string): Json {
  return stored.replace(anyCode, (code) => phrasesByCode.get(code) ?? code) as Json;
}
