// Stock Tau and swipl-wasm over the same facts, each queried in this process with no round trip.
import SWIPL from 'swipl-wasm';
import pl from 'tau-prolog';
import { factText } from '../src/main/features/logic/language/write.ts';
import type { Fact } from '../src/main/features/logic/types.ts';

/** Runs a goal to its end, and gives the number of answers. */
export type Counter = (goal: string) => number | Promise<number>;

/** At its best: facts added without parsing, and stepped directly rather than through its timer for each answer. */
export function stockTau(facts: readonly Fact[]): Counter {
  const { Num, Rule, Term } = pl.type;
  const { thread } = pl.create();
  for (const { name, args } of facts) {
    const nodes = args.map((value) =>
      typeof value === 'string' ? new Term(value) : new Num(Number(value), false),
    );
    thread.add_rule(new Rule(new Term(name, nodes), null), { context_module: 'user' });
  }
  return (goal) => {
    let answers = 0;
    for (thread.query(`${goal}.`); thread.points.length > 0;) {
      if (thread.points.at(-1)?.goal) thread.step();
      else answers += thread.points.splice(-1).length;
    }
    return answers;
  };
}

export async function swipl(facts: readonly Fact[]): Promise<Counter> {
  const { FS, prolog } = await SWIPL({ arguments: ['-q'] });
  FS.writeFile('/facts.pl', facts.map((fact) => `${factText(fact)}.\n`).join(''));
  prolog.query("consult('/facts.pl')").once();
  return (goal) => Array.from(prolog.query(goal) as unknown as Iterable<unknown>).length;
}
