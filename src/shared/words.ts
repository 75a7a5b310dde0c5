const nounFor = (number: number, noun: string) => (number === 1 ? noun : `${noun}s`);

/** For this machine's user, in their way of writing numbers. */
export const count = (number: number, noun: string) => `${number.toLocaleString()} ${nounFor(number, noun)}`;

/** For text that is stored or sent, which must read the same everywhere. */
export const counted = (number: number, noun: string) => `${number} ${nounFor(number, noun)}`;

export function shortAddress(address: string): string {
  return `${address.slice(0, 4)}…${address.slice(-4)}`;
}
