import { useQuery } from '@tanstack/react-query';
import { controlRoom } from '../bridge.ts';

export const SERVER_KEY = 'server';

/** Its data is null while this computer uses its own ledger. */
export function useServer() {
  return useQuery({ queryKey: [SERVER_KEY], queryFn: () => controlRoom.getServer() });
}
