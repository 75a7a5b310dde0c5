import type { Entry } from './entries.ts';

export interface Question {
  title: string;
  /** Everything that the user is approving. It is never truncated. */
  details: string;
  choices: string[];
  /** Takes a typed answer too. */
  typed?: 'open' | 'secret';
}

export interface Asker {
  /** Null when the question is dismissed, or there is nobody to ask. */
  ask: (question: Question) => Promise<string | null>;
  entry: (itemId: string) => Entry | undefined;
}
