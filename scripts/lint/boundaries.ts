import { isBuiltin } from 'node:module';
import { dirname, posix, relative, sep } from 'node:path';

/** Top first. A file may import from its own layer and those below. The first pattern that fits names the layer. */
const LAYERS = [
  { name: 'a shell', depth: 0, holds: /^src\/(cli\/|main\/(index\.ts|desktop\/|server\/))/ },
  { name: 'the core', depth: 1, holds: /^src\/main\/[^/]+$/ },
  { name: 'a foundation', depth: 3, holds: /^src\/main\/(ledger|wallet|chain|x402)\// },
  { name: 'plumbing', depth: 4, holds: /^src\/main\/plumbing\// },
  { name: 'a feature', depth: 2, holds: /^src\/main\// },
  { name: 'shared code', depth: 5, holds: /^src\/shared\// },
];

const WINDOW_CODE = /^src\/(renderer|preload)\//;
const ONE_WINDOW = /^src\/renderer\/(control-room|vendor-console)\//;
const CLIENT_CODE =
  /^src\/(client\/|shared\/(decimal|errors|headers|json)\.ts|main\/plumbing\/http\/(proxy|user-agent)\.ts)/;
const ELECTRON_USERS = /^src\/(main\/(index\.ts|desktop\/)|preload\/)/;
const BUYER_ONLY = /^src\/main\/(ledger|spending\/(gate|rails))\//;
const IO_PACKAGES = /^(better-sqlite3|undici|pg)$/;
const IO_FOLDERS = /^src\/main\/(plumbing\/(storage|http)|chain)\//;

interface Import {
  /** The importing file, from the project's root. */
  file: string;
  specifier: string;
  typesOnly: boolean;
}

function packageFault({ file, specifier }: Import): string | null {
  if (/^electron(\/|$)/.test(specifier) && !ELECTRON_USERS.test(file)) {
    return 'Only the desktop shell imports electron: the core must run without it.';
  }
  if (isBuiltin(specifier) && (WINDOW_CODE.test(file) || file.startsWith('src/shared/'))) {
    return 'This code runs in a sandboxed window, which has no Node.';
  }
  const doesIo = IO_PACKAGES.test(specifier) || (isBuiltin(specifier) && specifier !== 'node:crypto');
  if (doesIo && file.startsWith('src/main/core/ledger/rules/')) return "The ledger's rules do no I/O.";
  return null;
}

function fileFault({ file, specifier, typesOnly }: Import): string | null {
  const target = posix.join(posix.dirname(file), specifier);
  if (/^(test|e2e|scripts|bench)\//.test(target)) return 'The product does not import its tests or tools.';
  if (WINDOW_CODE.test(file)) {
    if (/^examples\/.*\?raw$/.test(target)) return null;
    const owner = ONE_WINDOW.exec(target)?.[0];
    if (owner && !file.startsWith(owner))
      return 'What both windows use belongs in renderer/ui or renderer/client.';
    const allowed = WINDOW_CODE.test(target) || target.startsWith('src/shared/') || typesOnly;
    return allowed ? null : 'A window imports only types from the main process: use `import type`.';
  }
  if (file.startsWith('src/client/') && !typesOnly && !CLIENT_CODE.test(target))
    return 'The client runs without the core: use `import type`.';
  if (WINDOW_CODE.test(target)) return 'Only a window imports window code.';
  if (file.startsWith('src/main/features/vendor/') && BUYER_ONLY.test(target)) {
    return 'The vendor shares no state with the buyer.';
  }
  if (file.startsWith('src/main/core/ledger/rules/') && IO_FOLDERS.test(target))
    return "The ledger's rules do no I/O.";
  if (target.startsWith('src/main/shells/desktop/') && !ELECTRON_USERS.test(file)) {
    return 'Only the desktop shell may load electron: the core must run without it.';
  }
  const [from, to] = [file, target].map((path) => LAYERS.find((layer) => layer.holds.test(path)));
  if (from && to && to.depth < from.depth) {
    return `Imports point down, but this is ${from.name} and ${target} is ${to.name}. Pass in what it needs.`;
  }
  return null;
}

interface ImportNode {
  source: { value?: unknown } | null;
  importKind?: string;
  exportKind?: string;
}

interface RuleContext {
  filename: string;
  report(problem: { node: ImportNode; message: string }): void;
}

function create(context: RuleContext) {
  const root = dirname(dirname(import.meta.dirname));
  const file = relative(root, context.filename).replaceAll(sep, '/');
  const check = (node: ImportNode) => {
    const specifier = node.source?.value;
    if (typeof specifier !== 'string') return;
    const one = { file, specifier, typesOnly: (node.importKind ?? node.exportKind) === 'type' };
    const message = specifier.startsWith('.') ? fileFault(one) : packageFault(one);
    if (message) context.report({ node, message });
  };
  return {
    ImportDeclaration: check,
    ImportExpression: check,
    ExportNamedDeclaration: check,
    ExportAllDeclaration: check,
  };
}

/** An oxlint plugin. The stock rule matches the text of an import; layers need the file that it resolves to. */
export default { meta: { name: 'governor' }, rules: { boundaries: { create } } };
