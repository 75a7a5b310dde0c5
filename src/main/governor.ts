// Builds the core. This is the one place that wires parts together, and it knows nothing of Electron.
import { EventEmitter } from 'node:events';
import { createRuns } from './agents/agent/runs.ts';
import { toolboxFor } from './agents/agent/tools.ts';
import { createGateway, type Gateway } from './agents/gateway/gateway.ts';
import { createConfiguration } from './agents/gemini/configuration.ts';
import { createScout } from './agents/scout/scout.ts';
import { createWorkflows } from './agents/workflows/workflows.ts';
import { operations } from './api.ts';
import { createSignIns } from './authority/access/sign-ins.ts';
import { authenticate } from './authority/access/tokens.ts';
import { createCustody, type Keychain } from './authority/custody/custody.ts';
import { createKeyring } from './authority/custody/keyring.ts';
import { adoptCaps } from './authority/policy/adopt-caps.ts';
import { systemClock } from './chain/clock.ts';
import './chain/quiet-bigint.ts';
import { createFeed } from './ledger/feed.ts';
import { newId } from './ledger/ids.ts';
import { createLedger } from './ledger/ledger.ts';
import { mayGovern } from './ledger/rules/agents.ts';
import { ownSessionId } from './ledger/rules/sessions.ts';
import { ledgerPath } from './ledger/sqlite/sqlite-store.ts';
import { createAuditor } from './oversight/audit/auditor.ts';
import { createSpending } from './oversight/history/spending.ts';
import { createReports } from './oversight/reports/report-files.ts';
import { startUpkeep } from './oversight/upkeep/upkeep.ts';
import { createLog, describeError, type Log } from './plumbing/log/log.ts';
import { createBulkWork } from './plumbing/operations/bulk-work.ts';
import { createDispatch, type Dispatch } from './plumbing/operations/dispatch.ts';
import type { Operation } from './plumbing/operations/operation.ts';
import { isLogOvergrown } from './plumbing/storage/database.ts';
import type { Repeater } from './plumbing/timing/repeater.ts';
import { DRIFT_PREDICATE } from './reasoning/governance/drift.ts';
import { createGovernance } from './reasoning/governance/governance.ts';
import { preloadForGuards } from './reasoning/guards/preload.ts';
import { createReasoning } from './reasoning/logic/reasoning.ts';
import { createTranslator } from './reasoning/logic/tools/translator.ts';
import { LOOP_PREDICATES } from './reasoning/loop/enrichment.ts';
import { createLoop } from './reasoning/loop/loop.ts';
import type { Settings } from './settings/settings.ts';
import { createGate } from './spending/gate/gate.ts';
import { createReconciler } from './spending/gate/reconciler.ts';
import { createSigner } from './spending/gate/signer.ts';
import { createLocalNetwork, portsAfter } from './spending/local-network/local-network.ts';
import { createChains } from './spending/networks/chains.ts';
import { createMarkets } from './spending/networks/markets.ts';
import { createOutflowWatch } from './spending/networks/outflow-watch.ts';
import { implyingSessions } from './spending/sessions/implied.ts';
import { openStorage } from './team/storage.ts';
import { whenReachable } from './team/when-reachable.ts';
import { createOffice } from './vendor/office.ts';
import type { PaidOrder } from './vendor/views.ts';

export interface GovernorOptions {
  /** True for the app and `serve`, which reconcile and keep watch by themselves. False for one command. */
  lasting: boolean;
  /** False refuses a data directory that has no ledger, rather than make one. */
  create?: boolean;
  keychain?: Keychain;
  now?: () => number;
  log?: Log;
  scryptCost?: number;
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
  const { lasting, create = true, log = ownLog } = options;
  const changes = new EventEmitter<{ change: [] }>().setMaxListeners(0);
  const onChange = () => void changes.emit('change');
  let upkeep: Repeater | undefined;

  const storage = await openStorage(settings, { create, now: options.now ?? Date.now });
  const { home, now } = storage;
  home.onNews(onChange);
  const ledger = createLedger(storage.store);
  const feed = createFeed(ledger);
  const bulk = createBulkWork(onChange, () => isLogOvergrown(ledgerPath(dataDir)));
  ledger.onCommit(bulk.noteCommit);
  const auditor = createAuditor({ ledger, dataDir: home.directory, now, log, bulk });
  const hasGovernanceTools = (agentId: string) => ledger.read((books) => mayGovern(books, agentId));
  const keyring = createKeyring(dataDir, now, onChange);
  const custody = createCustody({ ...options, dataDir, home, ledger, feed, keyring, log });

  const ports = portsAfter(settings.port);
  const buyerAddress = () => keyring.keyFor('local').address;
  const localNetwork = createLocalNetwork({ dataDir, buyerAddress, ports, lasting, now, log });
  const office = createOffice({ ...options, dataDir, localNetwork, log });
  ledger.onCommit(office.bulk.noteCommit);
  const chains = createChains(localNetwork, auditor, keyring);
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
    trusted: custody.obeyingLock(auditor.trusted),
    openMarket: createMarkets(chains, outflows, now, (...call) => gateway.callTool(...call)),
    signer: createSigner(keyring, auditor.trusted),
    newId: () => newId(now()),
    onUnfinished: () => upkeep?.wake(),
  };
  const gate = createGate({ ...paying, clock: systemClock, underGuards: reasoning.underGuards });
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
    lasting,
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
  const workflows = createWorkflows({
    database: loop.database,
    driver,
    lasting,
    operations: offered,
    ledger,
    keyring,
    ambientLimits,
    now,
    onChange,
    log,
    dispatch: (name, input, call) => dispatch(name, input, call),
  });
  const gateway: Gateway = createGateway({
    ledger,
    replayed: auditor.replayed,
    feed,
    database: loop.database,
    keyring,
    gate,
    lasting,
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
    outflows,
    office,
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
      (await import('./oversight/backup/backup.ts')).writeBackup({ dataDir, storage, ledger }, folder),
  };
  const dispatch: Dispatch = createDispatch<Needs>({
    operations,
    findUpstreamTool: async (name, caller) => (await gateway.findTool(name, caller))?.operation,
    needs,
    log,
    observe: loop.observe,
    catchUp: storage.catchUp,
    // From the journal, so that an edited row grants nothing.
    mayGovern: (agentId) => auditor.replayed((books) => mayGovern(books, agentId)),
    ownSessionId: (agentId, name) => ledger.read((books) => ownSessionId(books, agentId, name)),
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
    await adoptCaps(ledger, ambientLimits, lasting ? log : null);
    await storage.catchUp?.();
    await custody.unlockUnattended(settings.unlockFile);
    await gateway.refresh();
    await runs.recoverAll();
    if (lasting)
      upkeep = await startUpkeep({ ledger, auditor, reconciler, keyring, chains, outflows, preload, log });
    if (lasting) await loop.driver.start();
    // A shop that cannot open must not keep agents from buying.
    if (lasting) await office.start().catch((error: unknown) => log(describeError(error)));
  }
  const beginning = whenReachable(begin, { mayWait: lasting && storage.database !== null, log });

  const logCrash = (error: unknown) => log(describeError(error), 'ERROR');
  if (lasting) process.on('uncaughtExceptionMonitor', logCrash);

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
    await office.close();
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
    readLedger: () => ledger.read((books) => books.head()),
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
      return loop.wake();
    },

    /** Ends once no trigger is due a check. */
    triggersChecked: loop.triggersChecked,

    /** Calls back whenever what a window shows may have changed. */
    onChange(listener: (side: Side) => void): () => void {
      const onBuyerChange = () => listener('buyer');
      changes.on('change', onBuyerChange);
      const stops = [feed.subscribe(onBuyerChange), office.onChange(() => listener('vendor'))];
      return () => {
        changes.off('change', onBuyerChange);
        for (const stop of stops) stop();
      };
    },

    /** Calls back once for each of the vendor's orders, when it is paid. Gives a function that stops it. */
    onVendorOrder: (listener: (order: PaidOrder) => void) =>
      office.onChange((paid) => paid && listener(paid)),

    /** Stops runs, takes no new purchase, and waits for those under way. */
    drain,
    /** Drains first. */
    close: () => (closing ??= close()),
  };
}
