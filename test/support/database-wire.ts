// The network between an instance and PostgreSQL, which a test can cut.
import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { onTestFinished } from 'vitest';

export async function startWire(url: string) {
  const sockets = new Set<Socket>();
  const wire = {
    url,
    isDown: false,
    /** Nothing passes and nothing is closed, as when a machine vanishes. */
    isSilent: false,
    /** Cuts the connection at the next commit whose statements hold `text`. */
    cut: null as { text: string; when: 'before it arrives' | 'before its answer' | 'into silence' } | null,
    cuts: 0,
    goDown() {
      wire.isDown = true;
      for (const socket of sockets) socket.destroy();
    },
  };

  const listener = createServer({ noDelay: true }, (near) => {
    if (wire.isDown) return void near.destroy();
    const far = connect({ host: '127.0.0.1', port: Number(new URL(url).port), noDelay: true });
    let [isMarked, isCut] = [false, false];
    for (const socket of [near, far]) {
      sockets.add(socket);
      socket.on('error', () => {}).on('close', () => sockets.delete(socket));
    }
    // What was sent still arrives, as it does when only the way back is lost.
    near.on('close', () => wire.isSilent || far.end());
    far.on('close', () => wire.isSilent || near.destroy());
    far.on('data', (chunk) => isCut || wire.isSilent || near.write(chunk));
    near.on('data', (chunk) => {
      if (wire.isSilent) return;
      isMarked ||= wire.cut !== null && chunk.includes(wire.cut.text);
      const commitAt = chunk.lastIndexOf('COMMIT\0');
      if (!wire.cut || !isMarked || commitAt < 0) return void far.write(chunk);
      // A simple query is a letter and a length, then its text.
      far.write(wire.cut.when === 'before its answer' ? chunk : chunk.subarray(0, commitAt - 5));
      wire.isSilent = wire.cut.when === 'into silence';
      [wire.cut, isCut] = [null, true];
      wire.cuts += 1;
      if (!wire.isSilent) near.destroy();
    });
  }).listen(0, '127.0.0.1');
  await once(listener, 'listening');
  onTestFinished(() => {
    wire.goDown();
    listener.close();
  });
  wire.url = url.replace(/:\d+\//, `:${(listener.address() as { port: number }).port}/`);
  return wire;
}
