import { base58, base64 } from '@scure/base';
import { z } from 'zod';
import { invalidParams, JsonRpcError, method, type Methods } from '../../json-rpc.ts';
import { tokenBalanceOf } from '../tokens.ts';
import { type LocalNode, heightFor, inContext, keyParam, configParam } from './node.ts';

const MAX_ACCOUNTS = 100;
const MAX_BASE58_BYTES = 128;
const MAX_ACCOUNT_BYTES = 10 * 1024 * 1024;
/** The largest u64, which marks an account as exempt from rent. A JavaScript number cannot hold it. */
const RENT_EXEMPT_EPOCH = JSON.rawJSON('18446744073709551615');

const encodingParam = z.enum(['binary', 'base58', 'base64']);
const accountConfig = configParam.extend({
  encoding: encodingParam.nullish(),
  dataSlice: z.object({ offset: z.int().nonnegative(), length: z.int().nonnegative() }).nullish(),
});
type AccountView = z.output<typeof accountConfig>;

const oneAccount = z.tuple([keyParam, accountConfig.nullish()]);
const manyAccounts = z.tuple([
  z.array(keyParam).max(MAX_ACCOUNTS, `Too many inputs provided; max ${MAX_ACCOUNTS}`),
  accountConfig.nullish(),
]);

export function accountMethods(node: LocalNode): Methods {
  function read(address: string, height: number) {
    const stored = node.store.account(address, height);
    return stored?.lamports ? { ...stored, executable: false } : node.vm.builtIn(address);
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
    getAccountInfo: method(oneAccount, ([address, config]) => {
      const height = heightFor(node, config);
      return inContext(height, show(address, height, config ?? {}));
    }),

    getMultipleAccounts: method(manyAccounts, ([addresses, config]) => {
      const height = heightFor(node, config);
      const encoding = config?.encoding ?? 'base64';
      const accounts = addresses.map((address) => show(address, height, { ...config, encoding }));
      return inContext(height, accounts);
    }),

    getBalance: method(oneAccount, ([address, config]) => {
      const height = heightFor(node, config);
      return inContext(height, Number(read(address, height)?.lamports ?? 0));
    }),

    getTokenAccountBalance: method(oneAccount, ([address, config]) => {
      const height = heightFor(node, config);
      const account = read(address, height);
      if (!account) throw invalidParams('Invalid param: could not find account');
      const balance = tokenBalanceOf(account, (mint) => read(mint, height));
      if (!balance) throw invalidParams('Invalid param: not a Token account');
      return inContext(height, balance.uiTokenAmount);
    }),

    getMinimumBalanceForRentExemption: method(
      z.tuple([z.int().min(0).max(MAX_ACCOUNT_BYTES), configParam.nullish()]),
      ([dataBytes]) => Number(node.vm.rentExemptLamports(dataBytes)),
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
