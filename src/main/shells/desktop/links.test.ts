import { expect, test } from 'vitest';
import { explorerUrl } from '../../../shared/networks.ts';
import { allowedLink } from './links.ts';

test.each([
  explorerUrl('devnet', 'tx', 'abc')!,
  explorerUrl('mainnet', 'address', 'abc')!,
  'https://faucet.circle.com/',
])('allows %s', (url) => expect(allowedLink(url)).toBe(url));

test.each([
  'http://explorer.solana.com/',
  'https://explorer.solana.com.example/',
  'https://explorer.solana.com@other.example/',
  'https://explorer.solana.com:8443/',
  'blob:https://explorer.solana.com/abc',
  'file:///notes.txt',
  'explorer.solana.com',
])('refuses %s', (url) => expect(() => allowedLink(url)).toThrow('may open only'));
