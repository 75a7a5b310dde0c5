import type { Network } from '../../../../shared/networks.ts';
import { digestOf } from '../../../platform/digest.ts';

/** The one row of `freezes`. */
export const EVERYTHING = 'all';

export const serviceKey = (network: Network, serviceId: string) => `${network}/${serviceId}`;

/** The key of `guards`. Null is the operator. */
export const ownerKey = (agentId: string | null) => (agentId === null ? 'operator' : `agent/${agentId}`);

/** A purchase asks for one key many times over. Giving the very same string spares building and hashing it again. */
function repeating<Parts extends [string, string?]>(keyOf: (...parts: Parts) => string) {
  let last: { parts: Parts; key: string } | undefined;
  return (...parts: Parts): string => {
    if (last?.parts[0] !== parts[0] || last.parts[1] !== parts[1]) last = { parts, key: keyOf(...parts) };
    return last.key;
  };
}

/** Keys of `totals`. All but a session's name their network, so play money never mixes with real. */
export const scopes = {
  session: repeating((sessionId: string) => `session/${sessionId}`),
  agent: repeating((network: Network, agentId: string) => `agent/${network}/${agentId}`),
  payee: repeating((network: Network, payTo: string) => `payee/${network}/${payTo}`),
  wallet: repeating((network: Network) => `wallet/${network}`),
};

export const marks = {
  /** Each of these three holds the id of a purchase; a message's may also be a transfer's. */
  inSession: repeating((sessionId: string, fingerprint: string) => `session/${sessionId}/${fingerprint}`),
  idempotencyKey: (agentId: string, key: string) => `key/${agentId}/${key}`,
  payment: (paymentId: string) => `message/${paymentId}`,
  /** Holds the id of the purchase that was rebuilt from the payment with this memo. */
  rebuilt: (network: Network, memo: string) => `rebuilt/${network}/${memo}`,
  /** Holds the id of the task that has this text. */
  taskText: (sessionId: string, text: string) => `task/${sessionId}/${digestOf(text)}`,
  /** Holds an agent's name. */
  token: (tokenDigest: string) => `token/${tokenDigest}`,
  /** Holds the id of the network's unresolved transfer. */
  openTransfer: (network: Network) => `transfer/${network}`,
  /** How far a wallet's history has been compared with the ledger. */
  outflowCursor: (network: Network, wallet: string) => `outflows/${network}/${wallet}`,
  /** Holds a session's use of a model, as JSON. */
  modelUsage: (sessionId: string) => `usage/${sessionId}`,
  /** Holds the last day on which a model read plain language for this owner, and what that used. */
  translationUsage: (agentId: string | null) => `translation/${ownerKey(agentId)}`,
  /** Present once a wallet's key is known to be somewhere else too. */
  backedUp: (wallet: string) => `backed-up/${wallet}`,
  /** Holds the `seq` of a remote operator's sign-in, and when it ends. */
  signIn: (tokenDigest: string) => `sign-in/${tokenDigest}`,
  /** Holds the `seq` before which every sign-in has ended. */
  allSignedOut: 'all-signed-out',
  /** Holds the `seq` at which the wallet was last locked. Keys that were unlocked before it sign nothing. */
  lastLock: 'last-lock',
  /** Holds the registered MCP servers and their grants, as JSON. */
  upstreams: 'upstreams',
  /** Holds when the clock was last seen to have been set back. */
  clockSetBack: 'clock-set-back',
  /** Holds the time of the last restore that could not carry every payment forward. */
  restoredAt: 'restored-at',
  /** The public half of the key that only the passphrase opens. */
  sealKey: 'seal-key',
};
