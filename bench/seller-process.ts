// Our facilitator, or with `facilitatorUrl` our vendor, in a process of its own. It sends its URL and its address.
import { once } from 'node:events';
import { z } from 'zod';
import '../src/main/payments/solana/quiet-bigint.ts';
import { onSolana } from '../src/main/local/facilitator/chains.ts';
import { startOurFacilitator, startOurVendor } from './our-seller.ts';

const { directory, chainUrl, facilitatorUrl } = z
  .object({ directory: z.string(), chainUrl: z.string(), facilitatorUrl: z.string().optional() })
  .parse(JSON.parse(process.argv[2] ?? ''));

const server = await (facilitatorUrl
  ? startOurVendor(directory, 'solana', chainUrl, facilitatorUrl)
  : startOurFacilitator(onSolana(directory, chainUrl)));
process.send?.(`${server.url} ${server.address}`);
await once(process, 'disconnect');
await server.close();
