// Governor's core for the MCP benchmark. Its first message is its URL, and it answers any other with a token.
import { serve } from '../src/main/shells/server/serve.ts';
import { openCore } from './harness.ts';

const cleanup = new AsyncDisposableStack();
const { governor, openSession } = await openCore(cleanup);
const { token } = await openSession('sandbox');
const { url } = cleanup.adopt(await serve(governor, { port: 0 }), (server) => server.close());
process.once('disconnect', () => void cleanup.disposeAsync());
process.on('message', () => process.send?.(token));
process.send?.(url);
