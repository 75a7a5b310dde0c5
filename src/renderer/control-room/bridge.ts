import { useMutation, useQuery } from '@tanstack/react-query';
import { type Bridge, unpacked } from '../../shared/bridge.ts';
import type { Reply } from '../../shared/reply.ts';
import { bridge } from '../client/bridge.ts';
import { dataOf, type Input, type OperationName, type Output } from '../client/operations.ts';

/** The control room's preload exposes this larger surface. */
export const controlRoom = bridge as Bridge<'control-room'>;

/** Like `saveAs`, for an operation that reads the file at its `path`. */
export async function openWith<Name extends OperationName>(name: Name, input: Omit<Input<Name>, 'path'>) {
  const reply = await controlRoom.openWith(name, input);
  return reply === null ? null : dataOf(unpacked(reply) as Reply<Output<Name>>);
}

/** A request to the desktop that the user starts. A refusal arrives as `error`, and a cancelled file dialog as null. */
export function useRequest<Data>(request: () => Promise<Reply<Data> | null>, onSuccess?: () => void) {
  return useMutation({ mutationFn: () => request().then((reply) => reply && dataOf(reply)), onSuccess });
}

type Getter = Extract<keyof typeof controlRoom, `get${string}`>;
type Answer<Name extends Getter> = Awaited<ReturnType<(typeof controlRoom)[Name]>>;

/** Like `useOperation`, for what the desktop knows and the core does not. */
export function useDesktop<Name extends Getter>(name: Name) {
  return useQuery({ queryKey: [name], queryFn: () => controlRoom[name]() as Promise<Answer<Name>> });
}

/** Its data is null while this computer uses its own ledger. */
export const useServer = () => useDesktop('getServer');
