// A child's read-only copies of the stored worlds, which its parent keeps current.
import type { WorldUpdate } from '../engine/protocol.ts';
import { rulesOf } from '../language/admit.ts';
import { argumentsOf, nameOf } from '../store/rows.ts';
import { emptyBase, tableOf, type Base } from './view.ts';

export const worlds = new Map<string, Base>();

export function updateWorld({ key, isAfresh, changes }: WorldUpdate): void {
  const copy = (!isAfresh && worlds.get(key)) || emptyBase('stored');
  worlds.set(key, copy);
  const names = new Map<string, string>();
  for (const { kind, seq, predicate, body, handle, number } of changes) {
    if (kind === 'fact') {
      const name = names.get(predicate) ?? nameOf(predicate);
      names.set(predicate, name);
      tableOf(copy, predicate).add({ id: seq, handle, stamp: seq, name, args: argumentsOf(body) });
    } else if (kind === 'removal') copy.tables.get(predicate)?.remove(number, seq);
    else if (kind === 'last removal') tableOf(copy, predicate).removedAt = seq;
    else if (kind === 'rules') {
      copy.rules = rulesOf(changes.flatMap((change) => (change.kind === 'rule' ? change.body : [])));
      copy.rulesAt = seq;
    }
  }
}
