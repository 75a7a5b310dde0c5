// What tasks, triggers, percepts, Reflection and workflows all run on.
import type { Keyring } from '../../../core/custody/keyring.ts';
import type { Feed } from '../../../core/ledger/feed.ts';
import type { Limits } from '../../../core/ledger/inputs.ts';
import type { Ledger } from '../../../core/ledger/ledger.ts';
import type { Dispatch } from '../../../platform/operations/dispatch.ts';
import type { Operation } from '../../../platform/operations/operation.ts';
import type { FeatureDatabase } from '../../../platform/storage/feature-database.ts';
import type { Configuration } from '../../agents/gemini/configuration.ts';
import type { LedgerFacts } from '../../logic/ledger/ledger-facts.ts';
import type { Logic } from '../../logic/logic.ts';
import type { Driver } from './driver.ts';
import type { LoopSessions } from './sessions.ts';

export interface Runtime {
  operations: Iterable<Operation>;
  dispatch: Dispatch;
  ledger: Ledger;
  feed: Feed;
  logic: Logic;
  ledgerFacts: LedgerFacts;
  configuration: Configuration;
  keyring: Keyring;
  ambientLimits: Limits;
  database: FeatureDatabase;
  driver: Driver;
  sessions: LoopSessions;
  /** False in a one-off command, where nothing fires by itself. */
  isDaemon: boolean;
  now: () => number;
  onChange: () => void;
  log: (message: string) => void;
}
