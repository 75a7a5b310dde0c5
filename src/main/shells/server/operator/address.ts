import type { IncomingMessage } from 'node:http';
import ipaddr from 'ipaddr.js';

/** Each proxy appends the address that it saw. Earlier entries come from the client, and may be forged. */
export function clientAddressOf({ headers, socket }: IncomingMessage, proxyHops: number): string {
  const forwarded =
    proxyHops > 0 ? headers['x-forwarded-for']?.toString().split(',').at(-proxyHops) : undefined;
  const address = [forwarded?.trim(), socket.remoteAddress].find((one) => one && ipaddr.isValid(one));
  return address ? ipaddr.process(address).toString() : 'an unknown address';
}

/** One IPv6 subscriber has a whole /64. */
export function networkOf(address: string): string {
  return ipaddr.IPv6.isValid(address) ? ipaddr.IPv6.parse(address).parts.slice(0, 4).join(':') : address;
}
