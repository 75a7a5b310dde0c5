// Signs in to a seller with a wallet. It moves no money, and is allowed only where a purchase would be.
import { timeText } from '../../../shared/fields.ts';
import { type Network, refOf } from '../../../shared/networks.ts';
import type { Keyring } from '../../core/custody/keyring.ts';
import { listApproved, type TrustedRead } from '../../core/gate/catalogue.ts';
import type { SignInFor } from '../../core/gate/sign-in.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import { stateIn } from '../../core/ledger/projection.ts';
import { refusalError } from '../../core/ledger/refusal.ts';
import { hostOf } from '../../core/ledger/url-pattern.ts';
import { familyOf } from '../../payments/families.ts';
import { signInRefused } from '../../payments/x402/sign-in.ts';
import { paidChainsProjection, sellerKey } from './paid-chains.ts';
import { chainsThatAreOn } from './warnings.ts';

interface Parts {
  ledger: Ledger;
  trusted: TrustedRead;
  keyring: Keyring;
}

export function createSellerSignIns({ ledger, trusted, keyring }: Parts): SignInFor {
  const chainsOf = async (network: Network) =>
    (await chainsThatAreOn(trusted(network))).filter((chain) => chain.network === network);

  /** Whether under a permit or as any of its services. */
  async function chainsThatPaid(network: Network, url: string): Promise<string[]> {
    const [{ states }, services] = await Promise.all([
      ledger.projectionStates('global'),
      listApproved(ledger, network),
    ]);
    const its = services.filter(({ endpoint }) => endpoint && hostOf(endpoint.url) === hostOf(url));
    const keys = [{ url }, ...its.map(({ id }) => ({ url: null, service_id: id }))];
    return [
      ...new Set(keys.flatMap((key) => stateIn(paidChainsProjection, states)[sellerKey(network, key)] ?? [])),
    ];
  }

  return ({ id: session_id, agent_id, network }, serviceId) => ({
    async chainsAmong(chainIds, url) {
      const offered = (await chainsOf(network)).filter(({ caip2 }) => chainIds.includes(caip2));
      const paid = (await chainsThatPaid(network, url)).flatMap((name) =>
        offered.filter((one) => one.name === name),
      );
      return (paid.length > 0 ? paid : offered.slice(0, 1)).map(({ caip2 }) => caip2);
    },

    async prove(chainId, { url, nonce, issuedAt, expiresAt }) {
      const chain = (await chainsOf(network)).find(({ caip2 }) => caip2 === chainId);
      if (!chain) throw signInRefused('its chain has been turned off');
      const { refusal, keys } = await trusted(network).signInCheck({
        session_id,
        service_id: serviceId,
        url,
      });
      if (refusal) throw refusalError(refusal);
      const key = keyring.keyFor(refOf(chain), keys);

      const { address } = key;
      const fields = {
        domain: new URL(url).host,
        uri: url,
        nonce,
        issuedAt: timeText(issuedAt),
        expirationTime: timeText(expiresAt),
      };
      const data = { network, chain: chain.name, wallet: address, url, nonce, expires_at: expiresAt };
      await ledger.record({ entries: [{ kind: 'SELLER_SIGN_IN', data }], subject: { agent_id, session_id } });

      const { type, sign } = familyOf(chain).signIn;
      const proof = { ...fields, version: '1', address, chainId, type, signature: sign(fields, chain, key) };
      return Buffer.from(JSON.stringify(proof)).toString('base64');
    },
  });
}
