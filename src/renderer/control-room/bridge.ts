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
