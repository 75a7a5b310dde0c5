// Every operation through every interface that offers it, on two apps that take turns.
import { operations } from '../../src/main/api.ts';
import { startLocalChain } from '../../src/main/local/solana/local-chain.ts';
import { messageOf } from '../../src/shared/errors.ts';
import { startGeminiStandIn } from '../../test/support/gemini-stand-in.ts';
import { prepareLaunch } from '../app/launch.ts';
import { median, openCore, scratchDirectory } from '../harness.ts';
import { callerOf, type Interface } from './interfaces.ts';
import {
  AS_THE_OPERATOR,
  BULK,
  inputOf,
  NEED_THE_PASSPHRASE,
  REFUSALS,
  type Sample,
  SAMPLES,
} from './samples.ts';
import { completed, openScene, operationNamed, type Outside, PASSPHRASE, type Scene } from './scene.ts';

export const MOST_RATIO = 2;

const MOST_SAMPLES = 11;
/** For one operation through one interface. A command costs a process start, so it gets one or two samples. */
const BUDGET_MS = 150;
/** What takes longer than this is not repeated through the other interfaces, unless it was asked for by name. */
const ONCE_ONLY_MS = 5000;

export interface Timing {
  label: string;
  via: Interface;
  kind: 'read' | 'write' | 'bulk';
  emptyMs: number;
  largeMs: number;
  /** The first call on the large directory, which may load what the others find loaded. */
  firstMs: number;
  refusal?: string;
}

export interface Choice {
  only?: RegExp;
  via: readonly Interface[];
}

const nameIn = (label: string) => label.split(':')[0] ?? label;

function roleFor(label: string, via: Interface) {
  const operation = operationNamed(nameIn(label));
  return callerOf(AS_THE_OPERATOR.includes(label) ? { ...operation, roles: ['operator'] } : operation, via);
}

async function startOutside(cleanup: AsyncDisposableStack): Promise<Outside> {
  const network = await (await openCore(cleanup)).governor.startLocalNetwork();
  const devnet = await startLocalChain({ directory: scratchDirectory(cleanup), port: { port: 0 } });
  cleanup.defer(() => devnet.close());
  const gemini = cleanup.adopt(await startGeminiStandIn(), (it) => it.close());
  gemini.agent = ({ turn, briefing }) =>
    turn === 0 && JSON.stringify(briefing).includes('Keep asking')
      ? { calls: [['get_budget']] }
      : { text: 'Done.' };
  return {
    ...network,
    chainUrl: devnet.url,
    fund: (...gift) => devnet.fund(...gift),
    settings: { ...gemini.env, GOVERNOR_BAZAAR_URL: network.facilitatorUrl },
  };
}

async function time([label, sample]: [string, Sample], via: Interface, scenes: Scene[]): Promise<Timing> {
  const name = nameIn(label);
  const operation = operationNamed(name);
  const role = roleFor(label, via) ?? 'operator';
  const passphrase = NEED_THE_PASSPHRASE.includes(name) ? PASSPHRASE : undefined;
  let refusal: string | undefined;

  async function call(scene: Scene): Promise<number> {
    const given = await inputOf(sample, scene);
    const { reply, ms } = await scene.send[via]({
      name,
      role,
      input: completed(operation, role, given),
      passphrase,
    });
    if (reply.code === REFUSALS[name]) refusal = reply.code;
    else if (!reply.ok) throw new Error(`${reply.code}: ${reply.message}`);
    return ms;
  }

  const pairs: number[][] = [];
  async function take(most: number, budgetMs: number): Promise<void> {
    const deadline = performance.now() + budgetMs;
    do {
      const pair: number[] = [];
      // The second of two calls finds the caller warm, so they take turns at that too.
      const sides = [...scenes.entries()];
      for (const [side, scene] of pairs.length % 2 ? sides.toReversed() : sides)
        pair[side] = await call(scene);
      pairs.push(pair);
    } while (pairs.length < most && performance.now() < deadline);
  }
  const medianOf = (side: number) => median(pairs.map((pair) => pair[side] ?? NaN));

  const kind = BULK[label] ? 'bulk' : operation.effect === 'read' ? 'read' : 'write';
  await take(1, 0);
  const firstMs = medianOf(1);
  if (kind !== 'bulk') {
    if (via !== 'cli') pairs.length = 0;
    await take(MOST_SAMPLES, via === 'cli' ? 0 : BUDGET_MS);
    // So few samples can be unlucky. More are added to them.
    if (medianOf(1) > 0.75 * MOST_RATIO * medianOf(0)) await take(10 * MOST_SAMPLES, 10 * BUDGET_MS);
  }
  return { label, via, kind, emptyMs: medianOf(0), largeMs: medianOf(1), firstMs, refusal };
}

export async function timeCalls(directories: [empty: string, large: string], { only, via: vias }: Choice) {
  await using cleanup = new AsyncDisposableStack();
  await prepareLaunch();
  const outside = await startOutside(cleanup);
  const scenes = [];
  let startMs = 0;
  for (const dataDir of directories) {
    const began = performance.now();
    scenes.push(await openScene(cleanup, dataDir, outside));
    startMs = performance.now() - began;
  }

  const sampled = new Set(SAMPLES.map(([label]) => nameIn(label)));
  const failures = operations.flatMap(({ name }) =>
    sampled.has(name) ? [] : `${name} has no sample input.`,
  );
  const [timings, onceOnly] = [new Array<Timing>(), new Set<string>()];
  for (const [label, sample = {}] of SAMPLES.filter(([one]) => only?.test(one) ?? true)) {
    for (const via of vias.filter((one) => roleFor(label, one))) {
      try {
        const timing = await time([label, sample], via, scenes);
        timings.push(timing);
        if (only || timing.largeMs < ONCE_ONLY_MS || REFUSALS[label]) continue;
        onceOnly.add(label);
        break;
      } catch (error) {
        failures.push(`${label} through ${via} failed. ${messageOf(error)}`);
      }
    }
  }
  return { timings, failures, onceOnly, startMs };
}
