import { request as httpRequest } from 'node:http';
import { request as httpsRequest } from 'node:https';
import type { Socket } from 'node:net';
import type { Tool } from '@modelcontextprotocol/server';
import { agentFor } from '../../main/plumbing/http/proxy.ts';
import { USER_AGENT } from '../../main/plumbing/http/user-agent.ts';
import type { Watch } from '../../main/plumbing/operations/operation.ts';
import {
  lineOf,
  readLines,
  type RelayAnswer,
  type RelayRequest,
} from '../../main/server/mcp/relay-protocol.ts';
import { resultOf } from '../../main/server/mcp/result.ts';
import { MOST_BODY_BYTES, tooLarge } from '../../main/server/read-json.ts';
import { errorOf } from '../../shared/errors.ts';
import { RELAY_PROTOCOL } from '../../shared/headers.ts';
import { parseExact } from '../../shared/json.ts';
import type { App, AppEvents } from './relay.ts';

const CONNECT_MS = 20_000;
const KEEP_ALIVE_MS = 30_000;

/** Null if it is answered in any other way, as by a proxy that passes on no upgrade. */
async function upgrade(url: URL, token: string): Promise<Socket | null> {
  const headers = {
    authorization: `Bearer ${token}`,
    connection: 'upgrade',
    upgrade: RELAY_PROTOCOL,
    'user-agent': USER_AGENT,
  };
  const agent = await agentFor(url);
  const request = (url.protocol === 'https:' ? httpsRequest : httpRequest)(url, { headers, agent });
  return new Promise((resolve, reject) => {
    request
      .setTimeout(CONNECT_MS, () => request.destroy(new Error('timed out')))
      .on('error', reject)
      .on('upgrade', (_response, socket, head) => {
        socket.unshift(head);
        resolve(socket.setTimeout(0).setNoDelay().setKeepAlive(true, KEEP_ALIVE_MS));
      })
      .on('response', (response) => {
        response.destroy();
        resolve(null);
      })
      .end();
  });
}

export async function connectBySocket(url: URL, token: string, events: AppEvents): Promise<App | null> {
  const socket = await upgrade(url, token);
  return socket && appOn(socket, events);
}

function appOn(socket: Socket, events: AppEvents): App {
  const waiting = new Map<number, PromiseWithResolvers<RelayAnswer> & Watch>();
  let lastId = 0;
  let listed: Tool[] = [];

  readLines(socket, Infinity, (line) => {
    // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- our own server's answer
    const answer = parseExact(line) as RelayAnswer;
    if (answer.kind === 'changed') return events.onListChanged();
    if (answer.kind === 'progress') return waiting.get(answer.id)?.onProgress?.(answer.progress);
    if (answer.kind === 'list') listed = answer.tools ?? listed;
    waiting.get(answer.id)?.resolve(answer);
    waiting.delete(answer.id);
  });
  socket.on('error', () => {}).on('end', () => socket.destroy());
  socket.on('close', () => {
    events.onLost();
    for (const { reject } of waiting.values()) reject(new Error('the connection was closed'));
  });

  function ask(request: RelayRequest, onProgress?: Watch['onProgress']): Promise<RelayAnswer> {
    const line = lineOf(request);
    if (line.length > MOST_BODY_BYTES) throw tooLarge();
    if (socket.closed) throw new Error('the connection was closed');
    const answer = Promise.withResolvers<RelayAnswer>();
    waiting.set(request.id, { ...answer, onProgress });
    socket.write(line);
    return answer.promise;
  }

  return {
    async list() {
      const answer = await ask({ kind: 'list', id: ++lastId });
      if (answer.kind === 'reply' && !answer.reply.ok) throw errorOf(answer.reply);
      return listed;
    },
    async call(name, input, { signal, onProgress } = {}) {
      signal?.throwIfAborted();
      const id = ++lastId;
      signal?.addEventListener('abort', () => socket.write(lineOf({ kind: 'cancel', id })));
      const answer = await ask(
        { kind: 'call', id, name, input, wantsProgress: onProgress !== undefined },
        onProgress,
      );
      if (answer.kind !== 'reply') throw new Error('its answer was not a reply');
      return resultOf(name, answer.reply);
    },
    close: () => void socket.destroy(),
  };
}
