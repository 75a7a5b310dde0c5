import {
  type Address,
  createPublicClient,
  createWalletClient,
  erc20Abi,
  http,
  type PrivateKeyAccount,
} from 'viem';
import { generatePrivateKey, privateKeyToAccount } from 'viem/accounts';
import { LOCAL_BASE, type BaseFunds } from '../../src/main/local/base/admin.ts';
import { type LocalBase, startLocalBase } from '../../src/main/local/base/local-base.ts';
import { scratchDirectory } from './scratch.ts';
import { onTestFinished } from './teardown.ts';

export const BASE_SEPOLIA = 'eip155:84532';
export const BASE_USDC = LOCAL_BASE.usdc as Address;
export const ETH = 10n ** 18n;

const chainAt = (url: string) => ({
  id: LOCAL_BASE.chainId,
  name: 'Local Base',
  nativeCurrency: { name: 'Ether', symbol: 'ETH', decimals: 18 },
  rpcUrls: { default: { http: [url] } },
});
const optionsFor = (url: string) => ({
  chain: chainAt(url),
  transport: http(url, { retryCount: 0 }),
  pollingInterval: 20,
  cacheTime: 0,
});

export const baseClient = (url: string) => createPublicClient(optionsFor(url));
export const baseWallet = (url: string, account: PrivateKeyAccount) =>
  createWalletClient({ ...optionsFor(url), account });

export const baseUsdcOf = (url: string, owner: string) =>
  baseClient(url).readContract({
    address: BASE_USDC,
    abi: erc20Abi,
    functionName: 'balanceOf',
    args: [owner as Address],
  });

export const newBaseAccount = () => privateKeyToAccount(generatePrivateKey());

/** A Base chain that follows `now`, and that `advance` moves on. The caller closes it, so a whole file can share one. */
export async function openTestBase(directory: string, now = (): number => Date.now()) {
  let aheadMs = 0;
  const time = () => now() + aheadMs;
  const chain = await startLocalBase({ directory, port: { port: 0 }, now: time });
  return {
    ...chain,
    directory,
    now: time,
    /** Time passes on the chain, with a block for every two seconds. */
    advance: (ms: number) => void (aheadMs += ms),
    client: baseClient(chain.url),
    usdcOf: (owner: string) => baseUsdcOf(chain.url, owner),
  };
}

export type TestBase = Awaited<ReturnType<typeof openTestBase>>;

/** The same, closed when the test ends. */
export async function startTestBase({ directory = scratchDirectory(), now = (): number => Date.now() } = {}) {
  const chain = await openTestBase(directory, now);
  onTestFinished(() => chain.close());
  return chain;
}

export async function fundedBaseWallet(chain: Pick<LocalBase, 'fund' | 'url'>, funds: BaseFunds) {
  const account = newBaseAccount();
  await chain.fund(account.address, funds);
  return baseWallet(chain.url, account);
}
