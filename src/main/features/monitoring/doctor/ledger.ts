// Checks of what an open ledger holds, and of the networks that it names. They only read.
import { formatUsdc } from '../../../../shared/amount.ts';
import { messageOf } from '../../../../shared/errors.ts';
import { timeText } from '../../../../shared/fields.ts';
import { chainArguments, chainLabel, chainOf, type PublicChainRef } from '../../../../shared/networks.ts';
import { count } from '../../../../shared/words.ts';
import type { Auditor } from '../../../core/audit/auditor.ts';
import { stretchingOf, VAULT_NAME } from '../../../core/custody/vault.ts';
import type { Ledger } from '../../../core/ledger/ledger.ts';
import { endsByItself } from '../../../core/ledger/predicates.ts';
import type { Queries } from '../../../core/ledger/queries.ts';
import { setupRefusal } from '../../../core/ledger/refusal.ts';
import { connect } from '../../../payments/families.ts';
import type { FeatureStorage } from '../../../platform/storage/feature-storage.ts';
import { loadFile } from '../../../platform/storage/stored-file.ts';
import { viewFreeze } from '../../access/policy-operations.ts';
import { check, type Finding, fine, problem, type Verdict, warning } from './findings.ts';

export interface LedgerParts {
  ledger: Ledger;
  auditor: Auditor;
  featureStorage: FeatureStorage;
}

const CLOCK_SLACK_MS = 60_000;
/** By this age a signed payment has landed or expired, and a node can say which. */
const OVERDUE_MS = 10 * 60_000;

async function clock(ledger: Ledger): Promise<Verdict> {
  const [last] = await ledger.lists.entries({}, { before: undefined, limit: 1 });
  const now = await ledger.now();
  if (!last || last.at <= now + CLOCK_SLACK_MS) return fine('It is not behind the journal.');
  return problem(
    `It is ${timeText(now)}, but the journal's last entry is from ${timeText(last.at)}. Correct the system's clock.`,
  );
}

async function passphrase({ ledger, featureStorage }: LedgerParts): Promise<Verdict> {
  const vault = featureStorage.file(VAULT_NAME);
  if (await vault.exists()) {
    stretchingOf(await loadFile(vault));
    return fine('A passphrase is set, and its vault can be read.');
  }
  if ((await ledger.sealKey()) === undefined)
    return fine('No passphrase is set, so only play money can be used.');
  return problem(
    `A passphrase was set, but ${vault.place} is gone, and the keys with it. Put it back from a backup.`,
  );
}

async function spending(ledger: Ledger): Promise<Verdict> {
  const freeze = viewFreeze(await ledger.freezeReasons());
  if (!freeze) return fine('It is not frozen.');
  const verdict = freeze.cause === 'operator' || freeze.cause === 'restore' ? warning : problem;
  return verdict(`Frozen since ${freeze.since}: ${freeze.reason} To lift it: governor unfreeze`);
}

async function holds(ledger: Ledger): Promise<Verdict> {
  const [open, now] = [await ledger.withoutDemoHolds(await ledger.lists.holds()), await ledger.now()];
  const overdue = open.filter(
    (hold) =>
      hold.status === 'AUTHORIZING' &&
      (hold.authorized_at ?? hold.created_at) < now - OVERDUE_MS &&
      !endsByItself(hold, now),
  );
  if (overdue.length === 0) return fine('None is overdue.');
  return warning(
    `${count(overdue.length, 'payment')} unresolved after ten minutes, with funds still held. To ask the chain and see why: governor holds reconcile`,
  );
}

/** `trusted` reads the verified journal, so that an edited row sends no request anywhere. */
async function wallet(trusted: Queries, on: PublicChainRef): Promise<Verdict> {
  const name = chainArguments(on);
  const setup = await trusted.networkSetup(on);
  if (!setup?.wallet) return warning(setupRefusal(on, await trusted.networkSetups(on.network)).reason);
  const hasBackup = await trusted.isBackedUp(setup.wallet);

  const node = await connect(chainOf(on), setup.rpc_url);
  const balances = await node.balances(setup.wallet).catch(messageOf);
  if (typeof balances === 'string')
    return problem(
      `${balances} Check the connection, or name another node: governor network enable ${name} --rpc-url URL`,
    );
  if (balances.frozen)
    return problem(`USDC's issuer has frozen the account of ${setup.wallet}. Only the issuer can lift that.`);

  const faults = [
    ...(balances.usdc === 0n
      ? [`${setup.wallet} holds no USDC. How to fund it: governor wallet show ${name}`]
      : []),
    ...(hasBackup ? [] : ['Its key has no backup. Make one: governor backup FOLDER']),
  ];
  if (faults.length > 0) return warning(faults.join('. '));
  return fine(`The node answers, and the wallet holds ${formatUsdc(balances.usdc)} USDC.`);
}

const titleOf = (on: PublicChainRef) => chainLabel(on).replace(/^./, (first) => first.toUpperCase());

export async function checkLedger(parts: LedgerParts): Promise<Finding[]> {
  const { ledger, auditor } = parts;
  const enabled = (await ledger.networkSetups()).filter((setup) => setup.enabled);
  return Promise.all([
    check('Clock', () => clock(ledger)),
    check('Vault', () => passphrase(parts)),
    check('Spending', () => spending(ledger)),
    check('Holds', () => holds(ledger)),
    ...enabled.map((on) => check(titleOf(on), () => wallet(auditor.verified, on))),
  ]);
}
