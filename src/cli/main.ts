import { prepareProcess } from '../main/platform/settings/process.ts';

// better-sqlite3 crashes the process on an older Node, so this is checked before anything loads it.
if (Number.parseInt(process.versions.node, 10) < 24) {
  console.error(
    `Governor needs Node 24, and this is ${process.version}. In a checkout, use: npm run -s governor --`,
  );
  process.exit(2);
}
prepareProcess();

// A desktop package's command sets this. Passed on, it would keep an Electron app that we start from opening.
delete process.env.ELECTRON_RUN_AS_NODE;

// The reader of a pipe, such as `head`, may leave early.
process.stdout.on('error', () => {});

const { runProgram } = await import('./program.ts');
const exitCode = await runProgram(process.argv);
// A slow seller's or node's socket must not keep a finished command alive.
process.stdout.write('', () => process.exit(exitCode));
