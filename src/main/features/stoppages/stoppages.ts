// What is stopping agents now. Refusals are remembered, and each is checked against the present, so none outlives its cause.
import { z } from 'zod';
import { identifier, timeText } from '../../../shared/fields.ts';
import { networkName } from '../../../shared/networks.ts';
import { aboutAgent } from '../../core/ledger/journal.ts';
import { stateIn } from '../../core/ledger/projection.ts';
import { digestOf } from '../../platform/digest.ts';
import type { Observe } from '../../platform/operations/dispatch.ts';
import type { Call } from '../../platform/operations/operation.ts';
import { type CauseParts, causeOf } from './causes.ts';
import { keyOf, type Refused, refusalProjection, type Stop } from './projection.ts';
import type { Stoppage } from './views.ts';

const FORGOTTEN_AFTER_MS = 31 * 24 * 3_600_000;

/** The refusals that can meet a session before it has tried to buy anything. */
const SESSION_REFUSALS = ['POLICY_CHANGED', 'NETWORK_NOT_GRANTED', 'PAYMENT_SETUP_REQUIRED'];
const sessionInput = z.object({ session_id: identifier.optional(), network: networkName.optional() });

export type Stoppages = ReturnType<typeof createStoppages>;

export function createStoppages(parts: CauseParts) {
  const { ledger } = parts;

  async function uncured(isWanted: (refused: Refused) => boolean) {
    const { states, time } = await ledger.projectionStates('global');
    const recent = stateIn(refusalProjection, states).filter(
      (refused) => !refused.dismissed && refused.at > time.now - FORGOTTEN_AFTER_MS && isWanted(refused),
    );
    const causes = await Promise.all(recent.map((refused) => causeOf(refused, time.now, parts)));
    return recent.flatMap((refused, index) => (causes[index] ? [{ ...refused, cause: causes[index] }] : []));
  }

  /** One for each cause, with the words of its latest refusal. */
  async function list(isWanted: (refused: Refused) => boolean = () => true): Promise<Stoppage[]> {
    const stoppages = new Map<string, Stoppage>();
    for (const { cause, code, network, agent_id, attempt_id, at } of await uncured(isWanted)) {
      const agents = [...new Set([...(stoppages.get(cause.id)?.agents ?? []), agent_id])];
      stoppages.set(cause.id, { ...cause, code, network, agents, refused_at: timeText(at), attempt_id });
    }
    return [...stoppages.values()];
  }

  const record = (data: Stop) =>
    ledger.record({
      entries: [{ kind: 'AGENT_STOPPED', data }],
      subject: aboutAgent(data.agent_id),
    });

  async function noteRefusedSession(code: string, input: unknown, { caller }: Call): Promise<void> {
    const { session_id, network } = sessionInput.parse(input);
    const asker = caller.role === 'agent' ? caller.agentId : null;
    if (code !== 'POLICY_CHANGED') {
      if (asker && network) await record({ agent_id: asker, network, session_id: null, code });
    } else if (session_id) {
      const named = await ledger.session(session_id);
      const isOthers = asker !== null && named.agent_id !== asker;
      const session = isOthers ? await ledger.session(await ledger.ownSessionId(asker, session_id)) : named;
      await record({ agent_id: session.agent_id, network: session.network, session_id: session.id, code });
    }
  }

  return {
    list,

    /** Hides a stoppage until its agents have paid for something again. False if there is no such stoppage. */
    async dismiss(id: string): Promise<boolean> {
      const refusals = (await uncured(() => true)).filter(({ cause }) => cause.id === id).map(keyOf);
      if (refusals.length === 0) return false;
      await ledger.record({ entries: [{ kind: 'STOPPAGE_DISMISSED', data: { refusals } }] });
      return true;
    },

    /** Watches replies as well as `other` does, for the refusals that the gate does not journal. */
    observing:
      (other: Observe): Observe =>
      (name, operation, call) => {
        const onReply = other(name, operation, call);
        if (operation?.effect === 'read') return onReply;
        return (reply, input) => {
          if (!reply.ok && reply.data === null && SESSION_REFUSALS.includes(reply.code))
            noteRefusedSession(reply.code, input, call).catch(() => {});
          return onReply ? onReply(reply, input) : reply;
        };
      },

    async noteRefusedToken(token: string): Promise<void> {
      const { agent, refusal } = (await ledger.agentWithToken(digestOf(token))) ?? {};
      if (agent && refusal?.code === 'AGENT_EXPIRED')
        await record({ agent_id: agent.name, network: null, session_id: null, code: refusal.code });
    },
  };
}
