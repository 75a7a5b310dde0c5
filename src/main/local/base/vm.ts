import { z } from 'zod';
import { GovernorError, messageOf } from '../../../shared/errors.ts';
import { JsonRpcError } from '../json-rpc.ts';
import { ADMIN, LOCAL_BASE } from './admin.ts';
import { CONTRACTS } from './genesis.ts';

export const BLOCK_GAS = 30_000_000n;
/** Base's own floor. The EVM's fee starts here and only falls, so an offer of this much is always enough. */
export const BASE_FEE = 5_000_000n;

const answerSchema = z.object({
  result: z.unknown().optional(),
  error: z.object({ code: z.number(), message: z.string(), data: z.unknown().optional() }).optional(),
});
const revertSchema = z.object({ data: z.string() });

const bytesOf = (hex: string) => Buffer.from(hex.slice(2), 'hex');

let loaded: ReturnType<typeof load> | undefined;

async function load() {
  const edr = await import('@nomicfoundation/edr').catch((error: unknown) => {
    throw new GovernorError(
      'LOCAL_CHAIN_UNAVAILABLE',
      `The local Base cannot run on ${process.platform} ${process.arch}. npm on Node 20 leaves its binary out, so install Governor with Node 22 or newer. ${messageOf(error)}`,
    );
  });
  const context = new edr.EdrContext();
  await context.registerProviderFactory(edr.L1_CHAIN_TYPE, edr.l1ProviderFactory());
  return { edr, context };
}

/** Asks the EVM in JSON-RPC. Its blocks are only those that hold a transaction, and have numbers of their own. */
export type Vm = (method: string, ...params: unknown[]) => Promise<unknown>;

/** A new EVM in memory, with the contracts' code in place. */
export async function createVm(): Promise<Vm> {
  const { edr, context } = await (loaded ??= load());
  const provider = await context.createProvider(
    edr.L1_CHAIN_TYPE,
    {
      allowBlocksWithSameTimestamp: true,
      allowUnlimitedContractSize: false,
      bailOnCallFailure: true,
      bailOnTransactionFailure: false,
      chainId: BigInt(LOCAL_BASE.chainId),
      networkId: BigInt(LOCAL_BASE.chainId),
      coinbase: bytesOf(ADMIN),
      defaultTransactionGasLimit: 1_000_000n,
      genesisState: [
        ...edr.l1GenesisState(edr.L1Hardfork.Cancun),
        { address: bytesOf(ADMIN), balance: 2n ** 128n },
        ...Object.entries(CONTRACTS).map(([address, code]) => ({
          address: bytesOf(address),
          code: bytesOf(code),
        })),
      ],
      hardfork: edr.l1HardforkToString(edr.L1Hardfork.Cancun),
      initialBaseFeePerGas: BASE_FEE,
      minGasPrice: 0n,
      mining: { autoMine: true, blockGasLimit: BLOCK_GAS, memPool: { order: edr.MineOrdering.Fifo } },
      network: { genesisBlockGasLimit: BLOCK_GAS, genesisBlockTime: 0n },
      observability: {},
      ownedAccounts: [],
      precompileOverrides: [],
    },
    { enable: false, decodeConsoleLogInputsCallback: () => [], printLineCallback: () => {} },
    { subscriptionCallback: () => {} },
    new edr.ContractDecoder(),
  );

  return async (method, ...params) => {
    const response = await provider.handleRequest(JSON.stringify({ jsonrpc: '2.0', id: 1, method, params }));
    const data: unknown = response.data;
    const { result, error } = answerSchema.parse(typeof data === 'string' ? JSON.parse(data) : data);
    if (error) throw inGethsWords(error);
    return result;
  };
}

/** Clients recognise a refusal by the words of Base's own node. */
function inGethsWords({ code, message, data }: { code: number; message: string; data?: unknown }) {
  const reverted = revertSchema.safeParse(data).data;
  if (reverted) return new JsonRpcError(3, `execution reverted: ${message}`, reverted.data);
  if (/enough funds/.test(message))
    return new JsonRpcError(-32000, 'insufficient funds for gas * price + value');
  return new JsonRpcError(code, message.replace(/^Nonce too/, 'nonce too'));
}
