import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { chainOn } from '../../../shared/networks.ts';
import { connect } from '../../payments/families.ts';
import { readJsonFile } from '../../platform/storage/json-file.ts';
import { writePrivateFile } from '../../platform/storage/private-file.ts';

const FILE_NAME = 'endpoints.json';

/** An edited file must not be able to send a purchase off this machine. */
const loopbackUrl = z.string().regex(/^http:\/\/127\.0\.0\.1:\d{1,5}$/);

const endpointsSchema = z.object({
  /** By name. One that cannot run on this machine is missing. */
  chains: z.record(
    z.string(),
    z.object({ chainId: z.string(), chainUrl: loopbackUrl, vendorAddress: z.string(), feePayer: z.string() }),
  ),
  /** It serves every chain. */
  facilitatorUrl: loopbackUrl,
  /** An origin, with no path. */
  vendorUrl: loopbackUrl,
});
export type Endpoints = z.infer<typeof endpointsSchema>;

/** Tells other processes where the servers are. Null withdraws that. Only the lock's holder may call it. */
export function publish(directory: string, endpoints: Endpoints | null): void {
  const path = join(directory, FILE_NAME);
  if (endpoints) writePrivateFile(path, JSON.stringify(endpoints));
  else rmSync(path, { force: true });
}

export function isPublished(directory: string): boolean {
  return existsSync(join(directory, FILE_NAME));
}

export const findPublished = (directory: string) => readJsonFile(join(directory, FILE_NAME), endpointsSchema);

/** Another data directory's chain may have taken the port, so only the identity counts. */
export async function isAnswering({ chains }: Endpoints): Promise<boolean> {
  const [first] = Object.entries(chains);
  if (!first) return false;
  const [name, { chainUrl, chainId }] = first;
  const node = await connect(chainOn('local', name), chainUrl);
  return (await node.check().catch(() => null)) === chainId;
}
