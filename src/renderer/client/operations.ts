import { keepPreviousData, useMutation, useQuery, type UseQueryOptions } from '@tanstack/react-query';
import type { Api } from '../../main/api.ts';
import { packed, unpacked } from '../../shared/bridge.ts';
import { errorOf } from '../../shared/errors.ts';
import type { Reply } from '../../shared/reply.ts';
import { withPassphrase } from './authority.ts';
import { bridge } from './bridge.ts';

export type OperationName = keyof Api;
export type Input<Name extends OperationName> = Api[Name]['input'];
export type Output<Name extends OperationName> = Api[Name]['output'];

async function ask<Name extends OperationName>(name: Name, input: Input<Name>) {
  return unpacked(await bridge.call(name, packed(input))) as Reply<Output<Name>>;
}

const unanswered = new Map<string, Promise<Reply>>();

/**
 * Runs an operation, asks for the passphrase if that is needed, and returns the whole reply, even a refusal. An
 * identical request that is made before the reply shares it, so a double click does nothing twice.
 */
export function call<Name extends OperationName>(name: Name, input: Input<Name>) {
  const key = JSON.stringify([name, input]);
  const reply =
    unanswered.get(key) ?? withPassphrase(() => ask(name, input)).finally(() => unanswered.delete(key));
  unanswered.set(key, reply);
  return reply as Promise<Reply<Output<Name>>>;
}

/** Throws a refusal, so that it takes the same path to the screen as any other failure. */
export function dataOf<Data>(reply: Reply<Data>): Data {
  if (!reply.ok) throw errorOf(reply);
  return reply.data;
}

export function operationQuery<Name extends OperationName>(name: Name, input: Input<Name>) {
  return {
    queryKey: [name, input],
    queryFn: async (): Promise<Output<Name>> => dataOf(await ask(name, input)),
  };
}

interface ReadOptions<Data> extends Omit<UseQueryOptions<Data>, 'queryKey' | 'queryFn'> {
  /** Leaves the last answer on screen while a new input loads, as when searching or paging. */
  keepPrevious?: boolean;
  /** The least time between the readings that changes cause, for an operation that is slow or asks a server. */
  throttleMs?: number;
}

/** Reads an operation, and reads it again whenever the core changes. Show the result with `<Loaded>`. */
export function useOperation<Name extends OperationName>(
  name: Name,
  input: Input<Name>,
  { keepPrevious, throttleMs, ...options }: ReadOptions<NoInfer<Output<Name>>> = {},
) {
  return useQuery<Output<Name>>({
    ...operationQuery(name, input),
    ...options,
    placeholderData: keepPrevious ? keepPreviousData : undefined,
    meta: { throttleMs },
  });
}

/**
 * An operation that the user starts. A refusal arrives as `error`. `onDone` is called even after the component has
 * unmounted.
 */
export function useAction<Name extends OperationName>(
  name: Name,
  onDone?: (data: Output<Name>) => void,
  send = call,
) {
  return useMutation({
    mutationFn: async (input: Input<Name>) => dataOf(await send(name, input)),
    onSuccess: (data) => onDone?.(data),
  });
}

/** Like `useAction`, for a payment: a refusal that carries its attempt is an outcome to show, and not an error. */
export function usePayment<Name extends OperationName>(
  name: Name,
  onOutcome?: (data: Output<Name>, code: string) => void,
) {
  return useMutation({
    async mutationFn(input: Input<Name>): Promise<Output<Name>> {
      const reply = await call(name, input);
      const data = reply.data ?? dataOf(reply);
      onOutcome?.(data, reply.code);
      return data;
    },
  });
}

/** Runs an operation that writes to a `path`, which the user picks in a save dialog. Null if they cancel. */
export async function saveAs<Name extends OperationName>(
  name: Name,
  input: Omit<Input<Name>, 'path'>,
  suggestedName: string,
) {
  const reply = await bridge.saveAs(name, input, suggestedName);
  return reply && dataOf(reply as Reply<Output<Name>>);
}
