// Parses large inputs in a worker, because that would block the main thread for seconds.
import { getPriority, setPriority } from 'node:os';
import { parentPort, workerData } from 'node:worker_threads';
import { GovernorError } from '../../../../../shared/errors.ts';
import { type GivenInput, type JsonInputs, jsonInputsOf } from './json-inputs.ts';

// Payments go first. Only Linux gives each thread a priority of its own.
if (process.platform === 'linux') setPriority(Math.max(5, getPriority()));

export type Outcome = { inputs: JsonInputs } | { code: string; message: string };

function read(given: GivenInput[]): Outcome {
  try {
    return { inputs: jsonInputsOf(given) };
  } catch (error) {
    if (!(error instanceof GovernorError)) throw error;
    return { code: error.code, message: error.message };
  }
}

// oxlint-disable-next-line typescript/no-unsafe-type-assertion -- as read-inputs.ts sends it
parentPort?.postMessage(read(workerData as GivenInput[]));
