// The least that a metering relay can do: parse the request, pass the reply on, and parse its usage. It keeps no ledger.
import { Agent, createServer, request as send } from 'node:http';

const [port, upstream] = process.argv.slice(2);
const agent = new Agent({ keepAlive: true });

createServer((request, response) => {
  const chunks: Buffer[] = [];
  request.on('data', (chunk: Buffer) => chunks.push(chunk));
  request.on('end', () => {
    const body = Buffer.concat(chunks);
    JSON.parse(body.toString());
    const headers = { authorization: request.headers.authorization, 'content-type': 'application/json' };
    send(`${upstream}${request.url}`, { method: 'POST', headers, agent }, (reply) => {
      response.writeHead(reply.statusCode ?? 502, { 'content-type': reply.headers['content-type'] });
      reply.on('data', (chunk: Buffer) => {
        const text = chunk.toString();
        if (text.includes('"usage":{')) JSON.parse(/^(?:data: )?(.*"usage":\{.*)$/m.exec(text)?.[1] ?? '');
        response.write(chunk);
      });
      reply.on('end', () => response.end());
    }).end(body);
  });
}).listen(Number(port), '127.0.0.1');
