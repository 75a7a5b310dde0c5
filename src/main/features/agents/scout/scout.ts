// The searches under way: one for each session, and one on each network for the operator.
import { LRUCache } from 'lru-cache';
import type { Service } from '../../../../shared/commerce.ts';
import { GovernorError } from '../../../../shared/errors.ts';
import { type ChainNetwork, chainsOn, type Network } from '../../../../shared/networks.ts';
import { listApproved } from '../../../core/gate/catalogue.ts';
import { NOBODY, type Subject, subjectOf } from '../../../core/ledger/journal.ts';
import type { Ledger } from '../../../core/ledger/ledger.ts';
import type { Permit, Session } from '../../../core/ledger/records.ts';
import { matches } from '../../../core/ledger/url-pattern.ts';
import { replyToFailure } from '../../../platform/operations/dispatch.ts';
import type { LocalNetwork } from '../../local-network/local-network.ts';
import { allowsQuote } from '../../sellers/refused-asks.ts';
import { chainsThatAreOn } from '../../sellers/warnings.ts';
import type { SearchRequest } from './run-search.ts';
import { idleSearch, type Search, searchView } from './search.ts';

const PUBLIC_BAZAAR = 'https://api.cdp.coinbase.com/platform/v2/x402';
const MOST_AT_ONCE = 64;
const MOST_PER_MINUTE = 60;

export interface SearchSettings extends Pick<SearchRequest, 'consult' | 'limits' | 'onUsage'> {
  /** Undefined selects the network's default registry. */
  registryUrl: string | undefined;
}

interface ActiveSearch {
  search: Search;
  /** Never rejects. */
  ended: Promise<void>;
  cancel: () => void;
}

interface ScoutParts {
  ledger: Ledger;
  localNetwork: LocalNetwork;
  onChange: () => void;
  log: (message: string) => void;
}

export type Scout = ReturnType<typeof createScout>;

export function createScout({ ledger, localNetwork, onChange, log }: ScoutParts) {
  const activeSearches = new Set<ActiveSearch>();
  const byOperator = new Map<ChainNetwork, ActiveSearch>();
  const bySession = new Map<string, ActiveSearch>();
  /** Counts each external agent's searches per minute, because each costs a registry request and a journal entry. */
  const recentSearchCounts = new LRUCache<string, number>({ max: 10_000, ttl: 60_000, noUpdateTTL: true });
  /** The sessions that have a built-in run, each with the one search that its run may make. */
  const attachedRuns = new Map<
    string,
    { settings: SearchSettings; active?: ActiveSearch; isRead: boolean }
  >();

  function begin(
    network: Network,
    about: Pick<SearchRequest, 'wanted' | 'budget'>,
    settings: SearchSettings,
    subject: Subject,
  ): ActiveSearch {
    if (activeSearches.size >= MOST_AT_ONCE) {
      throw new GovernorError('RATE_LIMITED', `${MOST_AT_ONCE} searches are under way. Try again soon.`);
    }
    const status = settings.consult ? 'PLANNING' : 'SEARCHING';
    const search: Search = {
      ...idleSearch(network),
      status,
      query: about.wanted.query,
      summary: 'The search has begun.',
    };
    const abortController = new AbortController();
    let builtIn: Service[] = [];

    async function source() {
      const isLocal = search.network === 'local' && settings.registryUrl === undefined;
      const on = (await chainsThatAreOn(ledger)).filter((chain) => chain.network === search.network);
      // Before any chain is on, the operator may want to see what there is.
      const chains = on.length > 0 ? on : chainsOn(search.network);
      if (!isLocal)
        return { network: search.network, chains, url: settings.registryUrl ?? PUBLIC_BAZAAR, isLocal };
      const { facilitatorUrl, services } = await localNetwork.start();
      builtIn = services;
      return { network: search.network, chains, url: facilitatorUrl, isLocal };
    }

    async function run(): Promise<void> {
      try {
        const { runSearch } = await import('./run-search.ts');
        await runSearch({ ...about, ...settings, source, cancel: abortController.signal }, search, onChange);
      } catch (error) {
        const { message = '' } = replyToFailure(error, log);
        Object.assign(search, { status: 'FAILED', summary: message, errors: [message] });
      }
      search.candidates = markApproved(builtIn, search).candidates;
      // Losing the record of a search loses no money, so it does not fail the search.
      await ledger.record({ entries: [{ kind: 'VENDOR_SEARCH', data: search }], subject }).catch(() => {});
      activeSearches.delete(started);
      onChange();
    }

    const started: ActiveSearch = { search, ended: run(), cancel: () => abortController.abort() };
    activeSearches.add(started);
    onChange();
    return started;
  }

  function beginFor(session: Session, query: string, settings: SearchSettings): ActiveSearch {
    async function budget() {
      const { per_call_cap, available } = (await ledger.sessionState(session.id)).budget;
      return { per_call_cap, available };
    }
    const started = begin(
      session.network,
      { wanted: { task: session.task, query }, budget },
      settings,
      subjectOf(session),
    );
    bySession.set(session.id, started);
    void started.ended.then(() => bySession.get(session.id) === started && bySession.delete(session.id));
    return started;
  }

  /** The permits of one agent, or for the operator those of any. */
  async function permitsFor(network: Network, url: string, agent_id?: string): Promise<Permit[]> {
    if (agent_id !== undefined) return ledger.permitsFor({ network, agent_id, url });
    const [permits, now] = await Promise.all([ledger.lists.permits(network), ledger.now()]);
    return permits.filter(({ match, expires_at }) => matches(match, url) && (expires_at ?? Infinity) > now);
  }

  /** Returns a copy in which the listings that are now approved or permitted are marked. */
  async function view(search: Search, agentId?: string): Promise<Search> {
    const copy = markApproved(await listApproved(ledger, search.network), structuredClone(search));
    for (const candidate of copy.candidates) {
      const permits = await permitsFor(search.network, candidate.resource, agentId);
      const permit = permits.find((one) => allowsQuote(one, candidate));
      Object.assign(candidate, { permit_id: permit?.permit_id ?? null, payment_ready: permit !== undefined });
    }
    return copy;
  }

  async function latestIn({ id, network, agent_id }: Session): Promise<Search> {
    const current = bySession.get(id)?.search;
    if (current) return view(current, agent_id);
    const [entry] = await ledger.lists.entries(
      { session_id: id, kind: 'VENDOR_SEARCH' },
      { before: undefined, limit: 1 },
    );
    return view(entry ? searchView.parse(JSON.parse(entry.data)) : idleSearch(network), agent_id);
  }

  return {
    latestIn,
    latestOn: (network: Network) => {
      const idle = idleSearch(network);
      return view(byOperator.get(idle.network)?.search ?? idle);
    },

    /** Replaces the operator's last search on this network. Prices are compared with a new session's budget. */
    async search(
      network: Network,
      query: string,
      settings: SearchSettings,
      signal?: AbortSignal,
    ): Promise<Search> {
      async function budget() {
        const { per_call_cap, session_cap } = await ledger.policy(network);
        return { per_call_cap: per_call_cap.toString(), available: session_cap.toString() };
      }
      const started = begin(network, { wanted: { task: '', query }, budget }, settings, NOBODY);
      byOperator.get(started.search.network)?.cancel();
      byOperator.set(started.search.network, started);
      signal?.addEventListener('abort', started.cancel);
      await started.ended;
      return view(started.search);
    },

    /**
     * In a built-in run, starts its one search and returns at once. For any other agent, searches without a model
     * and waits.
     */
    async discover(session: Session, query: string, plain: SearchSettings): Promise<Search> {
      const run = attachedRuns.get(session.id);
      if (run) return view((run.active ??= beginFor(session, query, run.settings)).search, session.agent_id);
      if (bySession.has(session.id)) {
        throw new GovernorError(
          'RATE_LIMITED',
          'This session has a search under way. Wait for it with get_vendor_search.',
        );
      }
      const searches = recentSearchCounts.get(session.agent_id) ?? 0;
      if (searches >= MOST_PER_MINUTE) {
        throw new GovernorError(
          'RATE_LIMITED',
          `An agent may search ${MOST_PER_MINUTE} times a minute. Try again soon.`,
        );
      }
      recentSearchCounts.set(session.agent_id, searches + 1);
      const started = beginFor(session, query, plain);
      await started.ended;
      return view(started.search, session.agent_id);
    },

    /** Waits for the session's search. With `byAgent`, the run is marked as having read the findings. */
    async findings(session: Session, byAgent: boolean): Promise<Search> {
      await bySession.get(session.id)?.ended;
      const run = attachedRuns.get(session.id);
      if (run?.active && byAgent) run.isRead = true;
      return latestIn(session);
    },

    /**
     * Attaches the scout to a built-in run, and searches at once if `discoverVendors` is set. Close it when the run
     * ends.
     */
    attachToRun(
      session: Session,
      { discoverVendors, ...settings }: SearchSettings & { discoverVendors: boolean },
    ) {
      const active = discoverVendors
        ? beginFor(session, 'Services that would help with the task', settings)
        : undefined;
      const run = { settings, active, isRead: false };
      attachedRuns.set(session.id, run);
      return {
        found: () => run.active?.search ?? null,
        unread: async (): Promise<string | null> => {
          if (!run.active || run.isRead) return null;
          await run.active.ended;
          run.isRead = true;
          const note = 'The search for sellers has ended. Take its findings into account, and answer again.';
          return JSON.stringify({ note, vendor_search: await view(run.active.search, session.agent_id) });
        },
        async close(): Promise<void> {
          attachedRuns.delete(session.id);
          run.active?.cancel();
          await run.active?.ended;
        },
      };
    },

    async close(): Promise<void> {
      for (const { cancel } of activeSearches) cancel();
      await Promise.all([...activeSearches].map(({ ended }) => ended));
    },
  };
}

function markApproved(services: Service[], search: Search): Search {
  const candidates = search.candidates.map((candidate) => {
    const service = services.find(({ endpoint }) => endpoint?.url === candidate.resource);
    return service ? { ...candidate, approved_as: service.id } : candidate;
  });
  return { ...search, candidates };
}
