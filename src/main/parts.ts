// Builds the core and the features, each from those before it. Nothing here starts by itself.
import { type Chain, refOf } from '../shared/networks.ts';
import { operations } from './api.ts';
import { createAuditor } from './core/audit/auditor.ts';
import { createCustody, type Keychain } from './core/custody/custody.ts';
import { createKeyring } from './core/custody/keyring.ts';
import { createGate } from './core/gate/gate.ts';
import { createGoodsStore } from './core/gate/goods-store.ts';
import { createPresence } from './core/gate/presence.ts';
import { createReconciler } from './core/gate/reconciler.ts';
import { createSigner } from './core/gate/signer.ts';
import { createFeed } from './core/ledger/feed.ts';
import { createLedger, type Ledger } from './core/ledger/ledger.ts';
import { ledgerPath } from './core/ledger/sqlite/sqlite-store.ts';
import { createRuns } from './features/agents/agent/runs.ts';
import { createConfiguration } from './features/agents/gemini/configuration.ts';
import { createScout } from './features/agents/scout/scout.ts';
import { LOOP_FORMAT } from './features/automation/loop/database.ts';
import { LOOP_PREDICATES } from './features/automation/loop/enrichment.ts';
import { createLoop } from './features/automation/loop/loop.ts';
import { createWorkflows } from './features/automation/workflows/workflows.ts';
import { createGateway } from './features/gateway/gateway.ts';
import { DRIFT_PREDICATE } from './features/governance/drift.ts';
import { createGovernance } from './features/governance/governance.ts';
import { createReasoning } from './features/guards/reasoning.ts';
import { createLocalNetwork, portsAfter } from './features/local-network/local-network.ts';
import { createTranslator } from './features/logic-tools/translator.ts';
import { createMeter } from './features/models/meter.ts';
import { createOwnCalls } from './features/models/own-calls.ts';
import { createSpending } from './features/reports/history/spending.ts';
import { createReports } from './features/reports/report-files.ts';
import { createRequests } from './features/requests/requests.ts';
import { withTasks } from './features/runway/tasks.ts';
import { createSellerSignIns } from './features/sellers/sign-ins.ts';
import { createFunds } from './features/stoppages/funds.ts';
import { createStoppages } from './features/stoppages/stoppages.ts';
import type { Storage } from './features/team/storage.ts';
import { createVendorService } from './features/vendor/vendor-service.ts';
import { createBalances } from './features/wallets/balances.ts';
import { createChains } from './features/wallets/chains.ts';
import { createOutflowWatch } from './features/wallets/outflow-watch.ts';
import { createPaymentNetworks } from './features/wallets/payment-networks.ts';
import { createRefundWatch } from './features/wallets/refund-watch.ts';
import { createBuyerTransfers } from './features/wallets/transfers.ts';
import { familyOf } from './payments/families.ts';
import { newId } from './platform/ids.ts';
import type { Log } from './platform/log/log.ts';
import type { Dispatch } from './platform/operations/dispatch.ts';
import { createLongJobs } from './platform/operations/long-jobs.ts';
import { createShares, type ShareParts } from './platform/operations/shares.ts';
import type { Settings } from './platform/settings/settings.ts';
import { isLogOvergrown } from './platform/storage/database.ts';

export interface PartsOptions {
  /** True for the app and `serve`, which reconcile and keep watch by themselves. False for one command. */
  isDaemon: boolean;
  keychain?: Keychain;
  now?: () => number;
  scryptCost?: number;
  share?: ShareParts['limits'];
}

interface Surroundings {
  log: Log;
  dispatch: Dispatch;
  /** Called when what a window shows may have changed. */
  onChange: () => void;
  onUnfinished: () => void;
}

export function createParts(
  settings: Settings,
  storage: Storage,
  options: PartsOptions,
  surroundings: Surroundings,
) {
  const { dataDir } = settings;
  const { featureStorage, now } = storage;
  const { log, onChange } = surroundings;

  const ledger: Ledger = createLedger(storage.store, (network) => balances.lastKnown(network));
  const feed = createFeed(ledger);
  const shares = createShares({ revokedAmong: ledger.revokedAmong, now, onChange, limits: options.share });
  const longJobs = createLongJobs(onChange, () => isLogOvergrown(ledgerPath(dataDir)));
  const keyring = createKeyring(dataDir, now, onChange, familyOf);
  const { secretsKey } = keyring;
  const { directory } = featureStorage;
  const auditor = createAuditor({ ledger, dataDir: directory, now, log, longJobs, secretsKey });
  const { trusted, verified } = auditor;
  const ambientLimits = { ...settings.caps };
  const common = {
    ...options,
    ...surroundings,
    dataDir,
    featureStorage,
    now,
    ledger,
    feed,
    shares,
    keyring,
    ambientLimits,
  };
  const custody = createCustody({ ...common, familyOf });

  const buyerAddress = (chain: Chain) => keyring.keyFor(refOf(chain)).address;
  const ports = portsAfter(settings.port);
  const localNetwork = createLocalNetwork({ ...options, dataDir, buyerAddress, ports, now, log });
  const vendorService = createVendorService({ ...options, dataDir, localNetwork, log });
  const chains = createChains(localNetwork, auditor, keyring);
  const balances = createBalances(ledger, chains, now);
  const transfers = createBuyerTransfers(ledger, chains, now);
  const outflows = createOutflowWatch(ledger, onChange);
  const refunds = createRefundWatch({ ledger, chains, localNetwork, featureStorage, now });
  const database = featureStorage.open('loop', LOOP_FORMAT);
  const gateway = createGateway({ ...common, verified, database });
  const reasoning = createReasoning({ ...common, trusted, reserved: [...LOOP_PREDICATES, DRIFT_PREDICATE] });

  const openNetwork = createPaymentNetworks(chains, outflows, now, gateway.callTool);
  const signer = createSigner(keyring, trusted);
  const goodsStore = createGoodsStore(common, storage.largeFiles);
  const paying = {
    goodsStore,
    presence: createPresence(featureStorage),
    ...common,
    ...reasoning,
    trusted,
    openNetwork,
    signer,
    newId: () => newId(now()),
  };
  const signInFor = createSellerSignIns(paying);
  const gate = withTasks(createGate({ ...paying, signInFor, obeyLock: keyring.obeyLock }), ledger);
  const models = createMeter({ ...paying, database });
  const reconciler = createReconciler({
    ...paying,
    isInFlight: gate.isInFlight,
    endModelCalls: models.endAbandoned,
    onFinding: onChange,
  });

  /** Governor's own operations, and the tools that other MCP servers have at the moment. */
  const offered = { [Symbol.iterator]: () => [...operations, ...gateway.operations()].values() };
  const reports = createReports(ledger, dataDir);
  const configuration = createConfiguration(settings.agentEnvironment, settings.runLimits, {
    ...common,
    meteringFor: createOwnCalls(ledger, models, now),
  });
  const scout = createScout({ ...common, localNetwork });
  const runs = createRuns({ ...common, reports, scout, gateway, offered });
  const loop = createLoop({ ...common, ...reasoning, database, operations: offered, configuration });
  const { driver, triggerHook, scheduler } = loop;
  const governance = createGovernance({ ...common, ...reasoning, driver, triggerHook });
  const workflows = createWorkflows(loop);

  featureStorage.onRemoteChange(onChange);
  database.onRemoteChange(onChange);
  reasoning.logic.subscribe(onChange);
  ledger.onCommit((entries) => {
    if (entries.some(({ kind }) => kind === 'AGENT_REVOKED')) void shares.cancelRevoked();
  });
  ledger.onCommit(longJobs.noteCommit);
  ledger.onCommit(vendorService.longJobs.noteCommit);

  return {
    ...paying,
    settings,
    longJobs,
    auditor,
    custody,
    localNetwork,
    vendorService,
    chains,
    balances,
    transfers,
    outflows,
    refunds,
    gateway,
    gate,
    reconciler,
    models,
    requests: createRequests({ ...paying, gate }),
    offered,
    reports,
    configuration,
    scout,
    runs,
    loop,
    triggerHook,
    scheduler,
    governance,
    workflows,
    translator: createTranslator(ledger, configuration),
    stoppages: createStoppages({ ledger, keyring, fundsFor: createFunds(chains, now) }),
    spendingSince: createSpending(ledger),
    backUpTo: async (folder: string) =>
      (await import('./features/backup/backup.ts')).writeBackup({ dataDir, storage, ledger }, folder),
  };
}
