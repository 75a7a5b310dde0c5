import type { Feed } from '../../../core/ledger/feed.ts';
import type { Configuration } from '../../agents/gemini/configuration.ts';
import type { LedgerFacts } from '../../logic/ledger/ledger-facts.ts';
import type { Logic } from '../../logic/logic.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Chains } from './chain-depth.ts';

/** The loop also needs facts, rules and a model. */
export interface LoopParts extends Runtime {
  feed: Feed;
  logic: Logic;
  ledgerFacts: LedgerFacts;
  configuration: Configuration;
  chains: Chains;
}
