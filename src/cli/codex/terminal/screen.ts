// The Ink components. Node runs this source as it is, and has no JSX.
import { Box, type BoxProps, render, Text, useInput, usePaste, useWindowSize } from 'ink';
import { createElement, useSyncExternalStore } from 'react';
import type { Invocation } from '../../invocation.ts';
import { printLines } from '../../terminal.ts';
import type { Chat } from '../chat.ts';
import { exitSummary } from '../format.ts';
import { type Controls, createControls } from './controls.ts';
import { frameOf, SIDE_COLUMNS } from './frame.ts';
import { COLOURS } from './text.ts';

const FRAME_MS = 40;

const BORDER = {
  borderStyle: 'single',
  borderColor: COLOURS.orange,
  borderBackgroundColor: COLOURS.black,
} as const;

function Lines({ lines, ...box }: { lines: string[] } & BoxProps) {
  return createElement(
    Box,
    { flexDirection: 'column', flexShrink: 0, paddingX: 1, ...box },
    ...lines.map((line) => createElement(Text, { color: COLOURS.white, wrap: 'truncate' }, line || ' ')),
  );
}

/** Limits redraws, because a reply streams in far more pieces than are worth drawing. */
function createFrames() {
  let redraw: (() => void) | undefined;
  let count = 0;
  let timer: NodeJS.Timeout | undefined;
  function draw(): void {
    clearTimeout(timer);
    timer = undefined;
    count++;
    redraw?.();
  }
  return {
    draw,
    drawSoon: () => void (timer ??= setTimeout(draw, FRAME_MS)),
    count: () => count,
    subscribe: (listener: () => void) => {
      redraw = listener;
      return () => void (redraw = undefined);
    },
  };
}

function Screen(props: { chat: Chat; controls: Controls; frames: ReturnType<typeof createFrames> }) {
  const { chat, controls, frames } = props;
  const { columns, rows } = useWindowSize();
  useSyncExternalStore(frames.subscribe, frames.count);
  useInput((input, key) => {
    controls.press(input, key);
    frames.draw();
  });
  usePaste((text) => {
    controls.paste(text);
    frames.draw();
  });

  const { header, log, side, height, status, input, hints } = frameOf(chat, controls, columns, rows);
  const leftRule = { ...BORDER, borderTop: false, borderRight: false, borderBottom: false };
  return createElement(
    Box,
    { flexDirection: 'column', width: columns, height: rows, backgroundColor: COLOURS.black },
    createElement(Lines, { lines: [header] }),
    createElement(
      Box,
      { height, flexShrink: 0 },
      createElement(Lines, { lines: log, width: columns - (side ? SIDE_COLUMNS : 0) }),
      side && createElement(Lines, { lines: side, width: SIDE_COLUMNS, ...leftRule }),
    ),
    createElement(Lines, { lines: status }),
    createElement(Lines, { lines: input, ...BORDER }),
    createElement(Lines, { lines: [hints] }),
  );
}

export async function runTerminal(chat: Chat, firstPrompt: string, invocation: Invocation): Promise<void> {
  const { signal } = invocation;
  const frames = createFrames();
  const quit = () => screen.unmount();
  const controls = createControls(chat, { quit, dataDir: invocation.settings().dataDir });
  chat.events.on('change', frames.drawSoon);
  const screen = render(createElement(Screen, { chat, controls, frames }), {
    interactive: true,
    alternateScreen: true,
    incrementalRendering: true,
    exitOnCtrlC: false,
  });
  const exited = screen.waitUntilExit();
  signal.addEventListener('abort', quit);
  if (signal.aborted) quit();
  else if (firstPrompt) controls.submit(firstPrompt);
  try {
    await exited;
  } finally {
    await chat.close();
  }
  printLines(...exitSummary(chat.session));
}
