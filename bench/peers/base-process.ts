// A Base chain with the official facilitator and seller. It sends where they are, and funds each address that it is sent.
import { on } from 'node:events';
import { newBaseAccount, openTestBase } from '../../test/support/local-base.ts';
import { startOfficialBaseFacilitator, startOfficialBaseSeller } from '../../test/support/official-base.ts';

const chain = await openTestBase(process.argv[2] ?? '');
const facilitator = await startOfficialBaseFacilitator(chain);
const payTo = newBaseAccount().address;
const seller = await startOfficialBaseSeller({ facilitatorUrl: facilitator.url, payTo });

process.send?.([chain.url, seller.url, payTo].join(' '));
for await (const [address] of on(process, 'message', { close: ['disconnect'] })) {
  await chain.fund(String(address), { usdc: 1_000_000_000n });
  process.send?.('funded');
}
process.exit();
