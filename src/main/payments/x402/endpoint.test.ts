import { expect, test } from 'vitest';
import { endpointFor, reachOf } from './endpoint.ts';

test.for(
  Object.entries({
    public: ['8.8.8.8', '::ffff:8.8.8.8', '2606:4700::1111'],
    private: [
      '127.0.0.1',
      '10.0.0.1',
      '172.16.0.1',
      '192.168.1.1',
      '100.64.0.1',
      '::1',
      'fd00::1',
      '::ffff:10.0.0.1',
    ],
    special: [
      '0.0.0.0',
      '169.254.1.1',
      '224.0.0.1',
      '255.255.255.255',
      '::',
      'fe80::1',
      'fec0::1',
      '::7f00:1',
      '64:ff9b::7f00:1',
      '2002:7f00:1::',
    ],
  }),
)('%s addresses', ([reach, addresses]) => {
  expect(addresses.filter((address) => reachOf(address) !== reach)).toEqual([]);
});

test.for([
  [' https://seller.example/a?b=1 ', false],
  ['https://8.8.8.8/', false],
  ['https://localhost.example/', false],
  ['http://LOCALHOST:8788/', true],
  ['http://[::1]/', true],
  ['https://192.168.1.2/', true],
] as const)('%s has allowPrivate %s', ([url, allowPrivate]) => {
  expect(endpointFor(url, 'GET').allowPrivate).toBe(allowPrivate);
});

test.for([
  ['seller.example/a', 'whole URL'],
  ['file:///a', 'whole URL'],
  ['http://seller.example/', 'must use https'],
  ['https://user:word@seller.example/', 'password'],
  ['https://seller.example/#', 'fragment'],
  ['https://169.254.1.1/', 'link-local'],
  [`https://seller.example/${'a'.repeat(2_048)}`, 'at most'],
] as const)('URL %# is refused', ([url, cause]) => {
  expect(() => endpointFor(url, 'GET')).toThrow(cause);
});
