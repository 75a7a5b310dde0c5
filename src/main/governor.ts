// Opens, starts and closes one Governor. It knows nothing of Electron.
import { EventEmitter } from 'node:events';
import { operations } from './api.ts';
import { adoptCaps } from './features/access/adopt-caps.ts';
import { createSignIns } from './features/access/sign-ins.ts';
import { authenticate } from './features/access/tokens.ts';
import { admitToDisk } from './features/disk/shares.ts';
import { preloadForGuards } from './features/guards/preload.ts';
import { startWebhookSenders } from './features/monitoring/alerts/webhook-senders.ts';
import { startUpkeep } from './features/monitoring/upkeep.ts';
import { implyingSessions } from './features/spending/implied-sessions.ts';
import { openStorage } from './features/team/open-storage.ts';
import { whenReachable } from './features/team/when-reachable.ts';
import type { PaidOrder } from './features/vendor/views.ts';
import { createParts, type PartsOptions } from './parts.ts';
import { createLog, describeError, type Log } from './platform/log/log.ts';
import { createDispatch, createRouter } from './platform/operations/dispatch.ts';
import type { Settings } from './platform/settings/settings.ts';
import type { OnUpgrade } from './platform/storage/database.ts';
import type { Repeater } from './platform/timing/repeater.ts';

export interface GovernorOptions extends PartsOptions {
  /** False refuses a data directory that has no ledger, rather than make one. */
  create?: boolean;
  log?: Log;
  onUpgrade?: OnUpgrade;
}

export type Side = 'buyer' | 'vendor';
export type Governor = Awaited<ReturnType<typeof openGovernor>>;

export async function openGovernor(settings: Settings, options: GovernorOptions) {
  const { isDaemon, create = true, now = Date.now, onUpgrade, log = createLog(settings) } = options;
  const storage = await openStorage(settings, { create, now, onUpgrade });

  const events = new EventEmitter<{ change: []; unfinished: [] }>().setMaxListeners(0);
  // Triggers and runs call operations, whose handlers need them in turn. So their calls are routed once all is built.
  const router = createRouter();
  const parts = createParts(settings, storage, options, {
    log,
    dispatch: router.dispatch,
    onChange: () => void events.emit('change'),
    onUnfinished: () => void events.emit('unfinished'),
  });
  const { ledger, feed, auditor, custody, gateway, loop, transfers, vendorService, localNetwork } = parts;

  const dispatch = createDispatch<typeof parts>({
    operations,
    findUpstreamTool: async (name, caller) => (await gateway.findTool(name, caller))?.operation,
    needs: parts,
    log,
    observe: parts.stoppages.observing(loop.observe),
    aheadOfAgents: parts.shares.aheadOfAgents,
    // From the journal, so that an edited row grants nothing.
    mayGovern: auditor.verified.mayGovern,
    admitToDisk: (...call) => admitToDisk(ledger, ...call),
    ownSessionId: ledger.ownSessionId,
    sealFor: (call, isWrite) => custody.sealFor(call, isWrite),
    onAgentCall({ agentId: agent_id, sessionId: session_id, operation, reply }) {
      // A deposit must reach the replies of an agent that only buys.
      if (reply.budget?.limited_by === 'wallet_balance')
        ledger.session(session_id).then(
          ({ network }) => parts.balances.refresh(network),
          () => {},
        );
      // The gate journals each purchase itself, and the gateway each of its calls.
      if (operation.effect === 'spend' || operation.upstream) return;
      ledger.note('TOOL_RESULT', { tool: operation.name, code: reply.code }, { agent_id, session_id });
    },
  });
  router.routeTo(dispatch);

  let upkeep: Repeater | undefined;
  let webhooks: ReturnType<typeof startWebhookSenders> | undefined;
  events.on('unfinished', () => upkeep?.wake());
  async function start(): Promise<void> {
    await auditor.moveCheckpoint();
    await adoptCaps(ledger, parts.ambientLimits, isDaemon ? log : null);
    await storage.connect?.();
    await custody.unlockUnattended(settings.unlockFile);
    await gateway.refresh();
    await loop.sessions.load();
    await parts.runs.recoverAll();
    if (!isDaemon) return;
    upkeep = await startUpkeep({ ...parts, preload: (signal) => preloadForGuards(parts, signal) });
    transfers.start(log);
    webhooks = startWebhookSenders(parts);
    await loop.driver.start();
    // A shop that cannot open must not keep agents from buying.
    await vendorService.start().catch((error: unknown) => log(describeError(error)));
  }
  const starting = whenReachable(start, { mayWait: isDaemon && storage.database !== null, log });

  const logCrash = (error: unknown) => log(describeError(error), 'ERROR');
  if (isDaemon) process.on('uncaughtExceptionMonitor', logCrash);

  async function drain(): Promise<void> {
    parts.shares.close();
    await starting.stop();
    const { governance, workflows, runs, scout, models, gate } = parts;
    for (const part of [governance.jobs, loop.driver, workflows, runs, scout, models, gate])
      await part.close();
  }
  async function close(): Promise<void> {
    await drain();
    const features = [webhooks, gateway, loop, parts.logic, upkeep, transfers, vendorService, localNetwork];
    for (const part of [...features, auditor, custody, ledger, parts.ledgerFacts, storage])
      await part?.close();
    process.off('uncaughtExceptionMonitor', logCrash);
  }
  let closing: Promise<void> | undefined;

  await starting.firstTry.catch(async (error: unknown) => {
    await close();
    throw error;
  });

  return {
    dataDir: settings.dataDir,
    database: storage.database,
    dispatch,
    ...implyingSessions(ledger, parts.offered, dispatch),
    shares: parts.shares,
    requests: parts.requests,
    models: parts.models,
    log,
    authenticate: (token: string) =>
      authenticate(ledger, token).catch(async (error: unknown) => {
        await parts.stoppages.noteRefusedToken(token).catch(() => {});
        throw error;
      }),
    signIns: createSignIns(ledger, custody),
    /** Rejects while the ledger cannot be read. */
    readLedger: () => ledger.head(),
    hasGovernanceTools: ledger.mayGovern,
    /** What the operator gave the agent beside the buying tools, and the loop's while that is on. Null for all. */
    async toolsGivenTo(agentId: string) {
      const { tools } = await ledger.grantInForce(agentId);
      return tools && loop.sessions.modeOf(agentId) === 'full' ? [...tools, 'loop'] : tools;
    },
    upstreamToolsFor: gateway.toolsFor,
    onUpstreamToolsChange: gateway.subscribe,
    journal: feed,

    /** Starts the local chains, facilitator and vendor now, rather than on first use. */
    async startLocalNetwork() {
      const local = await localNetwork.start();
      // The first chain's wallet is watched from now on. Any other chain loads when it is used.
      for (const chain of Object.keys(local.chains).slice(0, 1))
        await parts.chains.open({ network: 'local', chain });
      return local;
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
      events.on('change', onBuyerChange);
      const stops = [feed.subscribe(onBuyerChange), vendorService.onChange(() => listener('vendor'))];
      return () => {
        events.off('change', onBuyerChange);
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
