// A route is the hash of a window's URL: `PAGE` or `PAGE/ITEM`, optionally followed by `?NAME=VALUE`.

/** The places in the control room that are opened from outside it. */
export const routes = {
  overview: 'overview',
  inbox: 'inbox',
  schema: 'schema',
  models: 'models',
  realMoney: 'wallet/real-money',
  agents: 'agents',
  rules: 'rules',
  purchase: (attemptId: string) => `purchases/${attemptId}`,
  session: (sessionId: string) => `sessions/${sessionId}`,
};

/** The same, in the vendor console. */
export const vendorRoutes = {
  order: ({ order_id, network }: { order_id: string; network: string }) =>
    writeRoute(`orders/${order_id}`, { network }),
};

export function writeRoute(path: string, query: Record<string, string | undefined>): string {
  const pairs = Object.entries(query).flatMap(([name, value]) =>
    value ? [`${name}=${encodeURIComponent(value.toWellFormed())}`] : [],
  );
  return pairs.length === 0 ? path : `${path}?${pairs.join('&')}`;
}
