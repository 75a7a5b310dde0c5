// The client that the package exports. It takes only types from the core, and runs on Node 20.
export { ExactNumber, parseExact, stringifyExact } from '../shared/json.ts';
export type { Budget, Reply } from '../shared/reply.ts';
export type { CallOptions } from './calls.ts';
export { bytesOf, createClient } from './client.ts';
export type {
  Child,
  Client,
  ClientOptions,
  Input,
  OperationName,
  Output,
  Purchase,
  PurchaseOptions,
  Session,
} from './client.ts';
export type { EventOptions, JournalEvent } from './events.ts';
export { type PayingFetchOptions, wrapFetchWithPayment } from './paying-fetch.ts';
export { dataOf, Refusal } from './refusal.ts';
