// Finds the entities, types, relationship and property that a fact mentions.
import type { Fact, Value } from '../logic/types.ts';

export interface Mentions {
  /** The entities that it is about, its subject first. */
  entities: Value[];
  /** The types that it gives its subject. */
  types: string[];
  relationship?: string;
  property?: { name: string; value: Value | undefined };
}

const isText = (value: Value | undefined) => typeof value === 'string';

export function mentionsOf({ name, args }: Fact): Mentions {
  const [, key, value] = args;
  const subject = args.slice(0, 1);
  const typing = () => ({ entities: subject, types: [value].flat().filter(isText) });

  switch (`${name}/${args.length}`) {
    case 'attribute/3':
    case 'metric/3':
      if (key === 'type' && name === 'attribute') return typing();
      return { entities: subject, types: [], property: isText(key) ? { name: key, value } : undefined };
    case 'relation/3':
      if (key === 'is_a') return typing();
      return { entities: args.toSpliced(1, 1), types: [], relationship: isText(key) ? key : undefined };
    case 'entity/1':
    case 'tag/2':
      return { entities: subject, types: [] };
    case 'context/2':
    case `${name}/0`:
      return { entities: [], types: [] };
    case `${name}/1`:
      return { entities: subject, types: [name] };
    default:
      return { entities: [...subject, ...args.slice(1).filter(isText)], types: [], relationship: name };
  }
}

/** Tells entities apart as Prolog does: 7 is not '7'. */
export const entityKey = (entity: Value | undefined) => JSON.stringify(entity ?? null);
