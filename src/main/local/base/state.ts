import { ADMIN, type AdminCall, quantity } from './admin.ts';
import { FIRST_CALLS } from './genesis.ts';
import type { BaseStore, StoredBlock } from './store.ts';
import { createVm } from './vm.ts';

const REPLAY_PAGE = 1000;

export type State = Awaited<ReturnType<typeof createState>>;

/** The EVM, with the stored transactions run on it. Use it from one task at a time. */
export async function createState(store: BaseStore) {
  const vm = await createVm();
  /** The chain's height for each of the EVM's blocks. Those that set up USDC count as block 0. */
  const heights = [0];
  let executedHeight = 0;

  const asAdmin = (call: AdminCall) => vm('eth_sendTransaction', { from: ADMIN, ...call });

  /** Gives the transaction's hash. Throws, with nothing changed, if the EVM refuses to include it. */
  async function run({ height, time, signed, admin }: StoredBlock): Promise<unknown> {
    let id: unknown = null;
    if (signed ?? admin) {
      await vm('evm_setNextBlockTimestamp', quantity(time));
      // oxlint-disable-next-line typescript/no-unsafe-argument -- written by this chain alone
      id = await (admin ? asAdmin(JSON.parse(admin)) : vm('eth_sendRawTransaction', signed));
      heights.push(height);
    }
    executedHeight = height;
    return id;
  }

  await vm('hardhat_impersonateAccount', ADMIN);
  for (const call of FIRST_CALLS) {
    await vm('evm_setNextBlockTimestamp', quantity(1));
    await asAdmin(call);
    heights.push(0);
  }

  /** Runs a new block and stores it. Gives its transaction's hash. */
  async function append(block: StoredBlock): Promise<unknown> {
    const id = await run(block);
    store.append(block);
    return id;
  }

  return {
    vm,
    append,
    /** Puts a call by the administrator in an empty block. Throws, with nothing stored, if it would revert. */
    async relay(block: StoredBlock, call: AdminCall): Promise<unknown> {
      await vm('evm_setNextBlockTimestamp', quantity(block.time));
      await vm('eth_call', { from: ADMIN, ...call }, 'pending');
      return append({ ...block, admin: JSON.stringify(call) });
    },
    async catchUp(): Promise<void> {
      for (let page; (page = store.after(executedHeight, REPLAY_PAGE)).length > 0;) {
        for (const block of page) await run(block);
      }
    },
    /** The EVM's last block at or below the chain's `height`. */
    vmBlockAt: (height: number) => heights.findLastIndex((one) => one <= height),
    heightOf: (vmBlock: string) => heights[Number(vmBlock)] ?? 0,
  };
}
