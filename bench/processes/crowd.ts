import assert from 'node:assert/strict';
import { setTimeout as delay } from 'node:timers/promises';
import { fromCallers } from '../measurements/callers.ts';
import { type Exchange, Person } from '../measurements/crowd/person.ts';
import { percentile } from '../statistics.ts';
import { readInput } from './spawn.ts';

// Plays the people of the inbox, one phase at each message, and answers with what they saw.

export interface CrowdInput {
  url: string;
  people: number;
  formData: object;
  warmUpMs: number;
  measuredMs: number;
}

export interface Phase {
  /** How many people follow the changes. It never falls from one phase to the next. */
  connected: number;
  /** How many people answer, in turn. */
  answering: number;
  perSecond: number;
}

export interface Seen {
  pageP95Ms: number;
  answerP95Ms: number;
  requestsPerSecond: number;
  refused: number;
  /** The share of a core that playing the people took. */
  generatorLoad: number;
  /** The answers that were accepted, and those that were sent, in all phases so far. */
  accepted: number;
  sent: number;
}

/** What a refused request counts as: the time after which the inbox gives up. */
const refusedMs = 30_000;

const { url, people, formData, warmUpMs, measuredMs } = readInput<CrowdInput>();
const log: Exchange[] = [];
const crowd = Array.from({ length: people }, (_, number) => new Person(url, number, log));
const personAt = (number: number): Person => crowd[number] as Person;
const taken = new Set<string>();
let [streams, accepted, turn] = [0, 0, 0];

async function answerOne(person: Person, dueAt: number): Promise<void> {
  for (;;) {
    const taskId = person.taskIds.find((each) => !taken.has(each));
    if (taskId) {
      taken.add(taskId);
      if (await person.answer(taskId, formData, dueAt)) accepted++;
      return;
    }
    assert(performance.now() - dueAt < 120_000, 'A person is given no further task.');
    await delay(50);
    await person.readPage();
  }
}

async function play({ connected, answering, perSecond }: Phase): Promise<Seen> {
  await fromCallers(8, connected - streams, (index) => personAt(streams + index).connect());
  streams = connected;

  const [began, cpuBefore] = [performance.now(), process.cpuUsage()];
  const [from, until] = [began + warmUpMs, began + warmUpMs + measuredMs];
  const answers: Promise<void>[] = [];
  // Answers are sent when they are due, however long the earlier ones take.
  for (let dueAt = began; dueAt < until; dueAt += 1000 / perSecond) {
    await delay(dueAt - performance.now());
    answers.push(answerOne(personAt(turn++ % answering), Math.min(dueAt, performance.now())));
  }
  await Promise.all(answers);
  await Promise.all(crowd.map((person) => person.settled()));
  const { user, system } = process.cpuUsage(cpuBefore);

  // A slow answer's page is asked for late, and must count all the same.
  const measured = log.splice(0).filter(({ beganAt }) => beganAt >= from);
  const p95 = (wanted: Exchange['kind']): number =>
    percentile(
      measured.filter(({ kind }) => kind === wanted).map(({ ms, refused }) => (refused ? refusedMs : ms)),
      95,
    );
  return {
    pageP95Ms: p95('page'),
    answerP95Ms: p95('answer'),
    requestsPerSecond: (measured.length * 1000) / (performance.now() - from),
    refused: measured.filter(({ refused }) => refused).length,
    generatorLoad: (user + system) / 1000 / (performance.now() - began),
    accepted,
    sent: taken.size,
  };
}

await fromCallers(8, people, (number) => personAt(number).readPage());
process.on('message', async (phase: string) => process.send?.(await play(JSON.parse(phase))));
process.send?.('ready');
