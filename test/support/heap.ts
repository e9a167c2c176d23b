import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

export function collectGarbage() {
  setFlagsFromString('--expose-gc');
  runInNewContext('gc')();
}

export function heapAfterCollection() {
  collectGarbage();
  return process.memoryUsage().heapUsed;
}
