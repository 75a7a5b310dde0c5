import { base58, base64 } from '@scure/base';
import { z } from 'zod';
import { invalidParams, JsonRpcError, method, type Methods } from '../json-rpc.ts';
import { tokenBalanceOf } from '../tokens.ts';
import { type ChainNode, heightFor, inContext, keyParam, viewParam } from './node.ts';

const MAX_ACCOUNTS = 100;
const MAX_BASE58_BYTES = 128;
const MAX_ACCOUNT_BYTES = 10 * 1024 * 1024;
/** The largest u64, which marks an account as exempt from rent. A JavaScript number cannot hold it. */
const RENT_EXEMPT_EPOCH = JSON.rawJSON('18446744073709551615');

const encodingParam = z.enum(['binary', 'base58', 'base64']);
const accountView = viewParam.extend({
  encoding: encodingParam.nullish(),
  dataSlice: z.object({ offset: z.int().nonnegative(), length: z.int().nonnegative() }).nullish(),
});
type AccountView = z.output<typeof accountView>;

const oneAccount = z.tuple([keyParam, accountView.nullish()]);
const manyAccounts = z.tuple([
  z.array(keyParam).max(MAX_ACCOUNTS, `Too many inputs provided; max ${MAX_ACCOUNTS}`),
  accountView.nullish(),
]);

export function accountMethods(node: ChainNode): Methods {
  function read(address: string, height: number) {
    const stored = node.store.account(address, height);
    return stored?.lamports ? { ...stored, executable: false } : node.machine.builtIn(address);
  }

  function show(address: string, height: number, { encoding, dataSlice }: AccountView) {
    const account = read(address, height);
    if (!account) return null;
    const { offset, length } = dataSlice ?? { offset: 0, length: account.data.length };
    return {
      data: encodeData(account.data.subarray(offset, offset + length), encoding ?? 'binary'),
      executable: account.executable,
      lamports: Number(account.lamports),
      owner: base58.encode(account.owner),
      rentEpoch: RENT_EXEMPT_EPOCH,
      space: account.data.length,
    };
  }

  return {
    getAccountInfo: method(oneAccount, ([address, view]) => {
      const height = heightFor(node, view);
      return inContext(height, show(address, height, view ?? {}));
    }),

    getMultipleAccounts: method(manyAccounts, ([addresses, view]) => {
      const height = heightFor(node, view);
      const encoding = view?.encoding ?? 'base64';
      const accounts = addresses.map((address) => show(address, height, { ...view, encoding }));
      return inContext(height, accounts);
    }),

    getBalance: method(oneAccount, ([address, view]) => {
      const height = heightFor(node, view);
      return inContext(height, Number(read(address, height)?.lamports ?? 0));
    }),

    getTokenAccountBalance: method(oneAccount, ([address, view]) => {
      const height = heightFor(node, view);
      const account = read(address, height);
      if (!account) throw invalidParams('Invalid param: could not find account');
      const balance = tokenBalanceOf(account, (mint) => read(mint, height));
      if (!balance) throw invalidParams('Invalid param: not a Token account');
      return inContext(height, balance.uiTokenAmount);
    }),

    getMinimumBalanceForRentExemption: method(
      z.tuple([z.int().min(0).max(MAX_ACCOUNT_BYTES), viewParam.nullish()]),
      ([dataBytes]) => Number(node.machine.rentExemptLamports(dataBytes)),
    ),
  };
}

function encodeData(data: Uint8Array, encoding: z.output<typeof encodingParam>) {
  if (encoding === 'base64') return [base64.encode(data), encoding];
  if (data.length > MAX_BASE58_BYTES) {
    throw new JsonRpcError(
      -32600,
      `Encoded binary (base 58) data should be less than ${MAX_BASE58_BYTES} bytes, please use Base64 encoding.`,
    );
  }
  return encoding === 'binary' ? base58.encode(data) : [base58.encode(data), encoding];
}
