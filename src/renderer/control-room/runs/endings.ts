import type { Tone } from '../../ui/badge.tsx';
import { sentenceCase } from '../../ui/words.ts';

interface Ending {
  tone: Tone;
  title: string;
  /** It is left out where the run's own message gives the cause. */
  advice?: string;
}

const atLimit = (title: string): Ending => ({
  tone: 'warning',
  title,
  advice: 'Resuming starts its limits afresh. To raise them, open the settings under Run a task.',
});

export const ENDINGS: Record<string, Ending> = {
  COMPLETED: { tone: 'good', title: 'The agent finished', advice: '' },
  PLAN_INCOMPLETE: {
    tone: 'warning',
    title: 'The agent stopped before finishing its task list',
    advice: 'Runway shows what is left. Change the plan or the cap there, then resume.',
  },
  TURN_LIMIT: atLimit('It used all its turns'),
  TOOL_LIMIT: atLimit('It asked for more tool calls than a run may make'),
  TOKEN_LIMIT: atLimit('It used all its tokens'),
  RUN_TIMEOUT: atLimit('The run ran out of time'),
  MODEL_TIMEOUT: atLimit('Gemini took too long to answer'),
  MODEL_BLOCKED: { tone: 'bad', title: 'Gemini declined to answer' },
  MODEL_INCOMPLETE: { tone: 'bad', title: "Gemini's reply ended early" },
  EMPTY_RESPONSE: { tone: 'warning', title: 'Gemini said nothing', advice: 'Resume to ask again.' },
  MODEL_OR_TOOL_ERROR: { tone: 'bad', title: 'The run failed' },
  STOPPED: { tone: 'neutral', title: 'The run was stopped', advice: 'Resuming pays for nothing twice.' },
  INTERRUPTED: {
    tone: 'warning',
    title: 'Governor closed in the middle of this run',
    advice: 'Its payments are on record, and its holds stay. Resuming pays for nothing twice.',
  },
};

export const endingOf = (status: string): Ending =>
  ENDINGS[status] ?? { tone: 'bad', title: sentenceCase(status) };
