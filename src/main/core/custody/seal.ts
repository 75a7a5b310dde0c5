import type { WalletKey } from '../chain/family.ts';
import { isSignedBy } from './key.ts';

// The prefix keeps a seal from ever passing as a signature of anything else.
const sealed = (digest: string) => Buffer.from(`Governor journal seal\n${digest}`);

export function sealWith(key: WalletKey): (digest: string) => string {
  return (digest) => Buffer.from(key.sign(sealed(digest))).toString('base64');
}

export function isSealedBy(address: string | undefined, digest: string, seal: string): boolean {
  return address !== undefined && isSignedBy(address, sealed(digest), Buffer.from(seal, 'base64'));
}
