import { openTestGovernor, PASSPHRASE } from './governor.ts';
import { type ChainName, startPublicChain } from './public-chain.ts';

/** A Governor set up for Devnet as an operator would, against a loopback chain, with an agent and an approved seller. */
export async function startDevnet({
  on = 'solana',
  coin = 1n,
  ...options
}: { on?: ChainName; [option: string]: any } = {}) {
  const publicChain = await startPublicChain(on);
  const { node, seller } = publicChain;
  const wallet = { network: 'devnet', chain: on };
  const governor = await openTestGovernor(options);
  const asOperator = { passphrase: PASSPHRASE };

  await governor.must('set_passphrase', { new_passphrase: PASSPHRASE });
  await governor.must(
    'enable_network',
    { ...wallet, rpc_url: `${node.url}/?api-key=node-secret` },
    asOperator,
  );
  const { address } = await governor.must('create_wallet', { ...wallet, passphrase: PASSPHRASE });
  await publicChain.fund(address, 1_000_000n, coin);
  publicChain.finalize();

  const service = {
    service_id: 'seller',
    url: seller.url,
    method: 'POST',
    pay_to: seller.payTo,
    max_amount: '3000',
  };
  await governor.must('approve_service', { network: 'devnet', ...service }, asOperator);
  const agent = await governor.addAgent('buyer', { networks: ['devnet'] }, asOperator);
  const session = await agent.session({ network: 'devnet' });
  return { ...publicChain, wallet, service, governor, asOperator, address, agent, session };
}
