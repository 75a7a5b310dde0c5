// Anything that runs as this user can edit the ledger's file. So where money is real, decisions are checked
// against a private replay of the journal, in which every loosening carries a seal. Any difference freezes spending.
import { hasCode, messageOf, shuttingDown } from '../../../shared/errors.ts';
import { isPublic, type Network, PUBLIC_NETWORKS } from '../../../shared/networks.ts';
import { oneAtATime } from '../../../shared/one-at-a-time.ts';
import {
  type LongJobs,
  createLongJobs,
  yieldOnly,
  type ReportProgress,
} from '../../platform/operations/long-jobs.ts';
import type { Seal } from '../ledger/inputs.ts';
import type { Entry } from '../ledger/journal.ts';
import { walletAccount } from '../ledger/keys.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { bindQueries, type Queries, type Read } from '../ledger/queries.ts';
import { passphraseRequired } from '../ledger/refusal.ts';
import { accountState } from '../ledger/rules/accounts.ts';
import { tightens } from '../ledger/rules/authority.ts';
import { freezeReasons, isFrozen, setupsOn } from '../ledger/rules/controls.ts';
import type { Draft } from '../ledger/rules/draft.ts';
import { assertReaches, readCheckpoint, writeCheckpoint } from './checkpoint-file.ts';
import { describe, differs } from './differences.ts';
import { auditAll, type Auditing, repairAll } from './full-audit.ts';
import { type Replay, type Replica, tampering } from './replay.ts';
import { openSealedReplica, removeSealedReplica, type SealedReplica } from './sealed-replica.ts';
import { spendersAmong } from './spenders.ts';

export interface AuditorParts {
  ledger: Ledger;
  dataDir: string;
  now: () => number;
  log: (message: string) => void;
  /** Shows the audits that nobody asked for by name. */
  longJobs?: LongJobs;
  /** Seals the replica that is kept for the next start. Null while the wallet is locked. */
  secretsKey?: () => Uint8Array | null;
}

export interface Audit {
  entries: number;
  seals: number;
  head: string;
}

export type Auditor = ReturnType<typeof createAuditor>;

const AHEAD_OF_CLOCK =
  'The journal has entries dated ahead of the clock: it was set back, or they were forged.';

export function createAuditor({
  ledger,
  dataDir,
  now,
  log,
  longJobs = createLongJobs(() => {}),
  secretsKey = () => null,
}: AuditorParts) {
  const closing = new AbortController();
  const stopIfClosing = async () => closing.signal.throwIfAborted();
  /** A replay that has passed a full audit, or goes on from a sealed one. It follows the journal from there. */
  let verifiedReplica: Replica | null = null;
  /** The same, if it is the one that is kept on disk. */
  let sealedReplica: SealedReplica | null = null;
  let mayResume = true;
  let isAudited = false;
  let firstAudit: Promise<void> | null = null;
  /** The calls that wait for a replica, and so make a long job urgent. */
  const waiting = new Set<() => void>();
  const withReplica = oneAtATime();
  /** For the long jobs that end in a new replica. One of them may take a turn, but no turn waits for one. */
  const replacing = oneAtATime();
  const verifying = oneAtATime();

  const auditing = (reportProgress: ReportProgress): Auditing => ({
    ledger,
    now,
    afterPage: (...progress) => reportProgress(...progress).then(stopIfClosing),
  });
  const inBackground = <Result>(work: (reportProgress: ReportProgress) => Promise<Result>) =>
    longJobs.run(null, { isUrgent: () => waiting.size > 0 }, work);

  /** Tampering that `work` finds freezes spending. */
  const freezingOnTampering = <Result>(work: Promise<Result>) =>
    work.catch(async (error: unknown) => {
      if (hasCode(error, 'LEDGER_TAMPERED')) await freezeForTampering(messageOf(error));
      throw error;
    });

  /** One turn at a time, since all share the verified replica. */
  const serially = <Result>(work: () => Promise<Result>) => withReplica(() => freezingOnTampering(work()));

  async function freezeForTampering(finding: string): Promise<void> {
    await ledger
      .freeze({ cause: 'tampering', reason: finding })
      .catch((error: unknown) => log(`${finding} The freeze could not be stored: ${messageOf(error)}`));
  }

  /** Call it in a turn. */
  async function adopt(replica: Replica | null): Promise<void> {
    const old = verifiedReplica;
    [verifiedReplica, sealedReplica] = [replica, null];
    await old?.close();
    if (replica) for (const wake of waiting) wake();
  }

  async function adoptSealed(replica: SealedReplica): Promise<void> {
    await adopt(replica);
    sealedReplica = replica;
  }

  /** The sealed replica only saves time, so one that cannot be used is given up, and made again later. */
  async function discardSealed(cause: unknown): Promise<void> {
    log(`The sealed checkpoint is set aside, and the whole journal is checked instead. ${messageOf(cause)}`);
    if (sealedReplica) await adopt(null);
    mayResume = false;
    removeSealedReplica(dataDir);
  }

  async function openSealed(): Promise<SealedReplica | null> {
    const key = secretsKey();
    try {
      return key && openSealedReplica(dataDir, key, now, ledger.projections);
    } catch (error) {
      await discardSealed(error);
      return null;
    }
  }

  /** Goes on from the sealed replica, if there is one and the wallet is unlocked. Call it in a turn. */
  async function resume(): Promise<void> {
    await using opened = new AsyncDisposableStack();
    const replica = opened.adopt(await openSealed(), (it) => it?.close());
    if (!replica?.head().seq) return;
    for (const known of [readCheckpoint(dataDir), replica.head()]) await assertReaches(ledger.lists, known);
    opened.move();
    await adoptSealed(replica);
  }

  async function catchUp(replica: Replica, afterPage = stopIfClosing): Promise<void> {
    await replica.advance(ledger.lists, await ledger.head(), afterPage);
  }

  /** It takes no turn while it replays, so real money is paid meanwhile. */
  async function verify(reportProgress: ReportProgress): Promise<Audit> {
    const known = [readCheckpoint(dataDir), verifiedReplica?.head()];
    const replay = await auditAll(auditing(reportProgress), known);
    const { head, seals } = replay.progress();
    isAudited = true;
    // An existing replica has followed the same journal, and further.
    await serially(() => (verifiedReplica ? replay.close() : adopt(replay)));
    return { entries: head.seq, seals, head: head.hash };
  }

  /** Ends once the whole ledger has passed an audit in this process. Callers share one audit. */
  function auditOnce(): Promise<void> {
    return (firstAudit ??= replacing(async () => {
      if (isAudited && verifiedReplica) return;
      await freezingOnTampering(inBackground(verify)).catch(async (error: unknown) => {
        // Whoever edited the ledger may also have kept the freeze out of it.
        if (hasCode(error, 'LEDGER_TAMPERED')) {
          mayResume = false;
          await withReplica(() => adopt(null));
        }
        throw error;
      });
    }).finally(() => (firstAudit = null)));
  }

  /** Hurries the long jobs until `work` ends. It is given a promise of the next replica. */
  async function urgently<Result>(work: (adopted: Promise<void>) => Promise<Result>): Promise<Result> {
    const { promise, resolve } = Promise.withResolvers<void>();
    waiting.add(resolve);
    return work(promise).finally(() => waiting.delete(resolve));
  }

  /** Runs `work` in a turn, on a replica that is up to date. With none, it waits for the audit or for an unlock. */
  async function onReplica<Result>(work: (replica: Replica) => Promise<Result>): Promise<Result> {
    for (;;) {
      const answer = await serially(async () => {
        closing.signal.throwIfAborted();
        if (!verifiedReplica && mayResume) await resume();
        const replica = verifiedReplica;
        if (!replica) return null;
        const working = catchUp(replica).then(() => work(replica));
        // A rule may have passed over a row that could not be read, so no answer counts after a failure.
        await working.catch(() => {});
        const failure = sealedReplica?.failure();
        return failure ? discardSealed(failure) : { result: await working };
      });
      if (answer) return answer.result;
      if (!verifiedReplica) await urgently((adopted) => Promise.race([adopted, auditOnce()]));
    }
  }

  /** Answers from the journal's replay, and checks the stored rows that the answer rests on. */
  const readVerified: Read = (question) =>
    onReplica(async (replica) => {
      // This freezes without failing the read, so that holds still end when it is only the clock that is wrong.
      if (
        replica.isAheadOfClock() &&
        !freezeReasons(replica.books()).some(({ reason }) => reason === AHEAD_OF_CLOCK)
      ) {
        await freezeForTampering(AHEAD_OF_CLOCK);
        await catchUp(replica);
      }

      const trusted = replica.books();
      try {
        return question(trusted);
      } finally {
        // Also when the answer is a refusal: an edited row may be why it was asked.
        if (!sealedReplica?.failure()) await assertSameRows(ledger, trusted);
      }
    });

  /** Brings the sealed replica up to the verified one, from nothing if need be, and lets it take over. */
  async function buildSealed(reportProgress: ReportProgress): Promise<void> {
    await using opened = new AsyncDisposableStack();
    const replica = opened.adopt(sealedReplica ? null : await withReplica(openSealed), (it) => it?.close());
    if (!replica) return;
    await assertReaches(ledger.lists, replica.head());
    const { afterPage } = auditing(reportProgress);
    const { seq } = await ledger.head();
    try {
      await catchUp(replica, () => afterPage('Writing the checkpoint', replica.head().seq, seq));
      await withReplica(async () => {
        if (!verifiedReplica) return;
        await catchUp(verifiedReplica);
        await replica.advance(ledger.lists, verifiedReplica.head());
        await replica.save();
        opened.move();
        await adoptSealed(replica);
      });
    } catch (error) {
      if (!replica.failure()) throw error;
      await opened.disposeAsync();
      await withReplica(() => discardSealed(error));
    }
  }

  /** Takes a fully audited replay in place of whatever was known before. */
  function startOver<Result extends { replay: Replay }>(work: () => Promise<Result>): Promise<Result> {
    const turn = async () => {
      const result = await work();
      await adopt(result.replay);
      isAudited = true;
      return result;
    };
    return urgently(() => replacing(() => serially(turn)));
  }

  const movingCheckpoint = oneAtATime();
  let nextMove: Promise<void> | null = null;

  /** Moves the checkpoint file to the journal's end. If the journal has lost the entry in it, it freezes instead. */
  function moveCheckpoint(): Promise<void> {
    async function move(): Promise<void> {
      const known = readCheckpoint(dataDir);
      if (!known && (await ledger.sealKey()) === undefined) return;
      const head = await ledger.head();
      await assertReaches(ledger.lists, known);
      // Another process may have moved it further meanwhile.
      if (head.seq > (readCheckpoint(dataDir)?.seq ?? 0)) writeCheckpoint(dataDir, head);
    }
    return (nextMove ??= movingCheckpoint(() => {
      nextMove = null;
      return freezingOnTampering(move()).catch((error: unknown) =>
        log(`The checkpoint could not be written: ${messageOf(error)}`),
      );
    }));
  }

  const isTightening = (entry: Entry) => tightens(entry, ledger.projections);
  const stopFollowing = ledger.onCommit((entries) => {
    if (entries.some((entry) => entry.seal !== null || isTightening(entry))) void moveCheckpoint();
  });

  const verified = bindQueries(readVerified);

  return {
    /** The same queries as the ledger's, answered by the verified replica. */
    verified,
    /** The queries that an edited row cannot mislead, where the network's money is real. */
    trusted: (network: Network): Queries => (isPublic(network) ? verified : ledger),

    /** The public chains that have a wallet. It also checks the rows that are most worth editing. */
    publicWallets: () =>
      readVerified((books) => {
        isFrozen(books);
        for (const network of PUBLIC_NETWORKS) accountState(books, walletAccount(network));
        return setupsOn(books).filter(({ wallet }) => wallet !== null);
      }),

    /** Who may spend test or real money, by the journal. */
    spenders: () => onReplica(async (replica) => spendersAmong(replica.books(), replica.progress().granted)),

    moveCheckpoint,
    isTightening,

    /** Audits the whole ledger once, giving way to payments unless one waits for it. */
    async warmUp(): Promise<void> {
      await auditOnce();
      await verified.freezeReasons();
    },

    /** Seals the replica as it stands, for the next start to go on from. Only an unlocked wallet can begin that. */
    async saveReplica(): Promise<void> {
      if (sealedReplica) await onReplica(async () => sealedReplica?.save());
      else if (secretsKey() && (verifiedReplica ?? firstAudit))
        await replacing(async () => verifiedReplica && freezingOnTampering(inBackground(buildSealed)));
    },

    /** Throws LEDGER_TAMPERED, naming the first entry or row that is wrong. */
    verify: (reportProgress = yieldOnly): Promise<Audit> =>
      verifying(() => freezingOnTampering(verify(reportProgress))),

    /** The operator accepts a journal that is consistent in itself, though it may be an older copy. */
    async acceptIfSound(seal: Seal | undefined): Promise<void> {
      if (!seal && (await ledger.sealKey()) !== undefined) throw passphraseRequired();
      await startOver(async () => {
        const replay = await longJobs.run('unfreeze', { isUrgent: () => true }, (reportProgress) =>
          auditAll(auditing(reportProgress), []),
        );
        await adopt(null);
        removeSealedReplica(dataDir);
        if (seal) await movingCheckpoint(() => writeCheckpoint(dataDir, replay.head()));
        return { replay };
      });
    },

    /** Rewrites every row that differs from the journal. The journal itself must be sound. Gives how many. */
    async repair(this: void, reportProgress: ReportProgress): Promise<number> {
      const { rowsMended } = await startOver(async () => {
        const repaired = await repairAll(auditing(reportProgress));
        // A repair needs no passphrase, so it must not be a way to have an older copy accepted.
        await freezingOnTampering(assertReaches(ledger.lists, verifiedReplica?.head())).catch(() => {});
        await moveCheckpoint();
        return repaired;
      });
      return rowsMended;
    },

    /** Seals the journal as it stands, once it has been checked. Does nothing if its last entry is sealed. */
    async checkpoint(seal: Seal, occasion: string): Promise<void> {
      const [last] = await ledger.lists.entries({}, { before: undefined, limit: 1 });
      if (last?.seal) return;
      await verified.sealKey();
      await ledger.checkpoint(occasion, seal);
    },

    async close(): Promise<void> {
      closing.abort(shuttingDown());
      await verifying(async () => {});
      await replacing(async () => {});
      await withReplica(() => adopt(null));
      await movingCheckpoint(async () => {});
      stopFollowing();
    },
  };
}

async function assertSameRows(ledger: Ledger, trusted: Draft): Promise<void> {
  const touched = trusted.touched();
  const stored = await ledger.rowsAt(trusted.head().seq, touched);
  // If the ledger has moved on, its rows cannot be compared. The replica's answer is safe either way.
  const changed = stored && touched.map((row, index) => ({ ...row, before: stored[index] })).find(differs);
  if (changed) throw tampering(describe(changed));
}
