// Builds the core. This is the one place that wires parts together, and it knows nothing of Electron.
import { EventEmitter } from 'node:events';
import { createRuns } from './features/agents/agent/runs.ts';
import { toolboxFor } from './features/agents/agent/tools.ts';
import { createGateway, type Gateway } from './features/gateway/gateway.ts';
import { createConfiguration } from './features/agents/gemini/configuration.ts';
import { createScout } from './features/agents/scout/scout.ts';
import { createWorkflows } from './features/automation/workflows/workflows.ts';
import { operations } from './api.ts';
import { createSignIns } from './features/access/sign-ins.ts';
import { authenticate } from './features/access/tokens.ts';
import { createCustody, type Keychain } from './core/custody/custody.ts';
import { createKeyring } from './core/custody/keyring.ts';
import { adoptCaps } from './features/access/adopt-caps.ts';
import { familyOf } from './payments/families.ts';
import { createFeed } from './core/ledger/feed.ts';
import { newId } from './platform/ids.ts';
import { createLedger } from './core/ledger/ledger.ts';
import { ledgerPath } from './core/ledger/sqlite/sqlite-store.ts';
import { createAuditor } from './core/audit/auditor.ts';
import { createSpending } from './features/reports/history/spending.ts';
import { createReports } from './features/reports/report-files.ts';
import { startUpkeep } from './features/monitoring/upkeep.ts';
import { createLog, describeError, type Log } from './platform/log/log.ts';
import { createBulkWork } from './platform/operations/bulk-work.ts';
import { createDispatch, type Dispatch } from './platform/operations/dispatch.ts';
import type { Operation } from './platform/operations/operation.ts';
import { isLogOvergrown, type OnUpgrade } from './platform/storage/database.ts';
import type { Repeater } from './platform/timing/repeater.ts';
import { DRIFT_PREDICATE } from './features/governance/drift.ts';
import { createGovernance } from './features/governance/governance.ts';
import { preloadForGuards } from './features/guards/preload.ts';
import { createReasoning } from './features/guards/reasoning.ts';
import { createTranslator } from './features/logic-tools/translator.ts';
import { LOOP_PREDICATES } from './features/automation/loop/enrichment.ts';
import { createLoop } from './features/automation/loop/loop.ts';
import type { Settings } from './platform/settings/settings.ts';
import { createGate } from './core/gate/gate.ts';
import { createReconciler } from './core/gate/reconciler.ts';
import { createSigner } from './core/gate/signer.ts';
import { createLocalNetwork, portsAfter } from './features/local-network/local-network.ts';
import { createChains } from './features/wallets/chains.ts';
import { createMarkets } from './features/wallets/markets.ts';
import { createOutflowWatch } from './features/wallets/outflow-watch.ts';
import { createBuyerTransfers } from './features/wallets/transfers.ts';
import { implyingSessions } from './features/spending/implied-sessions.ts';
import { openStorage } from './features/team/storage.ts';
import { whenReachable } from './features/team/when-reachable.ts';
import { createVendorService } from './features/vendor/vendor-service.ts';
import type { PaidOrder } from './features/vendor/views.ts';
import { withTasks } from './features/runway/tasks.ts';

export interface GovernorOptions {
  /** True for the app and `serve`, which reconcile and keep watch by themselves. False for one command. */
  isDaemon: boolean;
  /** False refuses a data directory that has no ledger, rather than make one. */
  create?: boolean;
  keychain?: Keychain;
  now?: () => number;
  log?: Log;
  scryptCost?: number;
  onUpgrade?: OnUpgrade;
}

export type Side = 'buyer' | 'vendor';
export type Governor = Awaited<ReturnType<typeof openGovernor>>;

/** What each operation's handler asks for, all at once. */
type Needs = (typeof operations)[number]['run'] extends (
  input: never,
  needs: infer All,
  call: never,
) => unknown
  ? All
  : never;

export async function openGovernor(settings: Settings, options: GovernorOptions) {
  const { dataDir } = settings;
  const ownLog = createLog(settings);
  const { isDaemon, create = true, log = ownLog } = options;
  const changes = new EventEmitter<{ change: [] }>().setMaxListeners(0);
  const onChange = () => void changes.emit('change');
  let upkeep: Repeater | undefined;

  const storage = await openStorage(settings, {
    create,
    now: options.now ?? Date.now,
    onUpgrade: options.onUpgrade,
  });
  const { home, now } = storage;
  home.onNews(onChange);
  const ledger = createLedger(storage.store);
  const feed = createFeed(ledger);
  const bulk = createBulkWork(onChange, () => isLogOvergrown(ledgerPath(dataDir)));
  ledger.onCommit(bulk.noteCommit);
  const auditor = createAuditor({ ledger, dataDir: home.directory, now, log, bulk });
  const hasGovernanceTools = (agentId: string) => ledger.mayGovern(agentId);
  const keyring = createKeyring(dataDir, now, onChange, familyOf);
  const custody = createCustody({ ...options, dataDir, home, ledger, feed, keyring, familyOf, log });

  const ports = portsAfter(settings.port);
  const buyerAddress = () => keyring.keyFor('local').address;
  const localNetwork = createLocalNetwork({ dataDir, buyerAddress, ports, isDaemon, now, log });
  const vendorService = createVendorService({ ...options, dataDir, localNetwork, log });
  ledger.onCommit(vendorService.bulk.noteCommit);
  const chains = createChains(localNetwork, auditor, keyring);
  const transfers = createBuyerTransfers(ledger, chains, now);
  const outflows = createOutflowWatch(ledger, onChange);
  const reasoning = createReasoning({
    home,
    ledger,
    trusted: auditor.trusted,
    reserved: [...LOOP_PREDICATES, DRIFT_PREDICATE],
    now,
    log,
  });
  reasoning.logic.subscribe(onChange);

  /** The registry, followed by the tools of other MCP servers. The gateway keeps those up to date in place. */
  const offered: Operation<Needs>[] = [...operations];

  const paying = {
    ledger,
    trusted: auditor.trusted,
    openMarket: createMarkets(chains, outflows, now, (...call) => gateway.callTool(...call)),
    signer: createSigner(keyring, auditor.trusted),
    newId: () => newId(now()),
    onUnfinished: () => upkeep?.wake(),
  };
  const gate = withTasks(
    createGate({ ...paying, obeyLock: keyring.obeyLock, underGuards: reasoning.underGuards }),
    ledger,
  );
  const reconciler = createReconciler({ ...paying, isInFlight: gate.isInFlight, now, onFinding: onChange });
  const reports = createReports(ledger, dataDir);
  const configuration = createConfiguration(settings.agentEnvironment, settings.runLimits, {
    ...options,
    dataDir,
    home,
    keyring,
    onChange,
  });
  const scout = createScout({ ledger, localNetwork, onChange, log });
  const runs = createRuns({
    ledger,
    feed,
    reports,
    scout,
    home,
    onChange,
    log,
    toolboxFor: async (session) =>
      toolboxFor(offered, dispatch, session, {
        also: (await gateway.toolsFor(session.agent_id)).map(({ name }) => name),
        mayGovern: await hasGovernanceTools(session.agent_id),
      }),
  });
  const ambientLimits = { ...settings.caps };
  const loop = createLoop({
    home,
    isDaemon,
    operations: offered,
    ledger,
    feed,
    keyring,
    ...reasoning,
    configuration,
    ambientLimits,
    now,
    onChange,
    log,
    dispatch: (name, input, call) => dispatch(name, input, call),
  });
  const { driver, triggerHook } = loop;
  const governance = createGovernance({ ...reasoning, ledger, driver, triggerHook, now, onChange, log });
  const workflows = createWorkflows(loop);
  const gateway: Gateway = createGateway({
    ledger,
    verified: auditor.verified,
    feed,
    database: loop.database,
    keyring,
    gate,
    isDaemon,
    onTools: (tools) => void offered.splice(operations.length, Infinity, ...tools),
    onChange,
    log,
  });

  const needs: Needs = {
    ...paying,
    ...reasoning,
    translator: createTranslator(ledger, configuration),
    triggerHook,
    governance,
    gate,
    gateway,
    reconciler,
    auditor,
    bulk,
    custody,
    keyring,
    chains,
    transfers,
    outflows,
    vendorService,
    reports,
    runs,
    scout,
    configuration,
    log,
    ambientLimits,
    settings,
    home,
    loop,
    scheduler: loop.scheduler,
    workflows,
    spendingSince: createSpending(ledger),
    backUpTo: async (folder) =>
      (await import('./features/backup/backup.ts')).writeBackup({ dataDir, storage, ledger }, folder),
  };
  const dispatch: Dispatch = createDispatch<Needs>({
    operations,
    findUpstreamTool: async (name, caller) => (await gateway.findTool(name, caller))?.operation,
    needs,
    log,
    observe: loop.observe,
    catchUp: storage.catchUp,
    // From the journal, so that an edited row grants nothing.
    mayGovern: (agentId) => auditor.verified.mayGovern(agentId),
    ownSessionId: (agentId, name) => ledger.ownSessionId(agentId, name),
    sealFor: (call, isWrite) => custody.sealFor(call, isWrite),
    onAgentCall({ agentId, sessionId, operation, reply }) {
      // The gate journals each purchase itself, and the gateway each of its calls.
      if (operation.effect === 'spend' || operation.upstream) return;
      ledger.note(
        'TOOL_RESULT',
        { tool: operation.name, code: reply.code },
        { agent_id: agentId, session_id: sessionId },
      );
    },
  });

  const preload = (signal: AbortSignal) => preloadForGuards({ ...reasoning, ledger, bulk }, signal);
  async function begin(): Promise<void> {
    await adoptCaps(ledger, ambientLimits, isDaemon ? log : null);
    await storage.catchUp?.();
    await custody.unlockUnattended(settings.unlockFile);
    await gateway.refresh();
    await runs.recoverAll();
    if (isDaemon)
      upkeep = await startUpkeep({ ledger, auditor, reconciler, keyring, chains, outflows, preload, log });
    if (isDaemon) transfers.start(log);
    if (isDaemon) await loop.driver.start();
    // A shop that cannot open must not keep agents from buying.
    if (isDaemon) await vendorService.start().catch((error: unknown) => log(describeError(error)));
  }
  const beginning = whenReachable(begin, { mayWait: isDaemon && storage.database !== null, log });

  const logCrash = (error: unknown) => log(describeError(error), 'ERROR');
  if (isDaemon) process.on('uncaughtExceptionMonitor', logCrash);

  let closing: Promise<void> | undefined;
  async function drain(): Promise<void> {
    await beginning.stop();
    governance.jobs.close();
    await loop.driver.close();
    await workflows.close();
    await runs.close();
    await scout.close();
    await gate.close();
  }
  async function close(): Promise<void> {
    await drain();
    await gateway.close();
    await loop.close();
    await reasoning.logic.close();
    await upkeep?.close();
    await transfers.close();
    await vendorService.close();
    await localNetwork.close();
    await auditor.close();
    custody.close();
    await ledger.close();
    await reasoning.ledgerFacts.close();
    await storage.close();
    process.off('uncaughtExceptionMonitor', logCrash);
    await ownLog.flush();
  }

  await beginning.firstTry.catch(async (error: unknown) => {
    await close();
    throw error;
  });

  return {
    dataDir,
    database: storage.database,
    dispatch,
    dispatchInSession: implyingSessions(ledger, offered, dispatch),
    log,
    authenticate: (token: string) => authenticate(ledger, token),
    signIns: createSignIns(ledger, custody),
    /** Rejects while the ledger cannot be read. */
    readLedger: () => ledger.head(),
    hasGovernanceTools,
    upstreamToolsFor: gateway.toolsFor,
    onUpstreamToolsChange: gateway.subscribe,
    journal: feed,

    /** Starts the local chain, facilitator and vendor now, rather than on first use. */
    async startLocalNetwork() {
      await chains.open('local');
      return localNetwork.start();
    },

    /** For when the machine has slept, and holds may have ended or work fallen due meanwhile. */
    wake(): Promise<void> {
      upkeep?.wake();
      transfers.wake();
      return loop.wake();
    },

    /** Ends once no trigger is due a check. */
    triggersChecked: loop.triggersChecked,

    /** Calls back whenever what a window shows may have changed. */
    onChange(listener: (side: Side) => void): () => void {
      const onBuyerChange = () => listener('buyer');
      changes.on('change', onBuyerChange);
      const stops = [feed.subscribe(onBuyerChange), vendorService.onChange(() => listener('vendor'))];
      return () => {
        changes.off('change', onBuyerChange);
        for (const stop of stops) stop();
      };
    },

    /** Calls back once for each of the vendor's orders, when it is paid. Gives a function that stops it. */
    onVendorOrder: (listener: (order: PaidOrder) => void) =>
      vendorService.onChange((paid) => paid && listener(paid)),

    /** Stops runs, takes no new purchase, and waits for those under way. */
    drain,
    /** Drains first. */
    close: () => (closing ??= close()),
  };
}
