// The names that the server and its clients share for buying a whole HTTP request.

/** The seller's URL follows it. */
export const PAY_PATH = '/pay/';
/** An attempt's id follows it. */
export const GOODS_PATH = '/v1/goods/';

export const PAY_HEADERS = {
  token: 'governor-token',
  session: 'governor-session',
  maxAmount: 'governor-max-amount',
  idempotencyKey: 'idempotency-key',
  attempt: 'governor-attempt',
  replayed: 'governor-replayed',
  code: 'governor-code',
  /** Where a seller's redirect leads. `Location` leads there through Governor. */
  location: 'governor-location',
} as const;

/** All that a redirect to another origin carries on, since any other header might be a credential. */
export const isHarmlessHeader = (name: string) => /^(accept(-.*)?|content-.*|range|user-agent)$/.test(name);
