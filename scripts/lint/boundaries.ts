import { isBuiltin } from 'node:module';
import { dirname, posix, relative, sep } from 'node:path';
import { cycleFault } from './cycles.ts';

/** Lowest first. A part may import from itself and from those before it, so no two form a cycle. */
const ORDER = [
  'shared',
  'main/platform',
  'main/core',
  'main/payments',
  'main/local',
  ...[
    'access',
    'runway',
    'spending',
    'statements',
    'vendor',
    'local-network',
    'wallets',
    'sellers',
    'stoppages',
    'webhooks',
    'disk',
    'requests',
    'reports',
    'gateway',
    'models',
    'agents',
    'logic',
    'guards',
    'governance',
    'automation',
    'logic-tools',
    'projections',
    'team',
    'backup',
    'monitoring',
  ].map((feature) => `main/features/${feature}`),
  'the wiring',
  'client',
  'main/shells',
  'cli',
];

/** Null for the windows, which have rules of their own. */
function partOf(path: string): string | null {
  if (path === 'src/main/index.ts') return 'main/shells';
  if (/^src\/main\/[^/]+$/.test(path)) return 'the wiring';
  return /^src\/(shared|client|cli|main\/(features\/)?[^/]+)\//.exec(path)?.[1] ?? null;
}

function orderFault(file: string, target: string): string | null {
  const [from, to] = [partOf(file), partOf(target)];
  if (from === null || to === null) return null;
  const unlisted = [from, to].find((part) => !ORDER.includes(part));
  if (unlisted) return `Give ${unlisted} its place in the order, in scripts/lint/boundaries.ts.`;
  if (ORDER.indexOf(to) <= ORDER.indexOf(from)) return null;
  return `Imports point down, but ${to} is above ${from}. Pass in what it needs.`;
}

const WINDOW_CODE = /^src\/(renderer|preload)\//;
const ONE_WINDOW = /^src\/renderer\/(control-room|vendor-console)\//;
const CLIENT_CODE =
  /^src\/(client\/|shared\/(connection-causes|decimal|errors|headers|json|pay-route)\.ts|main\/platform\/http\/(proxy|user-agent)\.ts)/;
const ELECTRON_USERS = /^src\/(main\/(index\.ts|shells\/desktop\/)|preload\/)/;
const RULES = 'src/main/core/ledger/rules/';
const BUYER_ONLY = /^src\/main\/(core\/(ledger|gate|audit)|features\/(access|runway|spending))\//;
const CHAIN_CODE = /^src\/main\/(payments\/(families\.ts|solana\/|evm\/)|local\/)/;
const CHAIN_PACKAGES = /^(@solana\/|litesvm|viem|@nomicfoundation\/)/;
const ONLY_FAMILIES = 'Only a chain family knows its chain. Go through payments/families.ts.';
const IO_PACKAGES = /^(better-sqlite3|undici|pg)$/;
const IO_FOLDERS = /^src\/main\/platform\/(storage|http)\//;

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
  if (CHAIN_PACKAGES.test(specifier) && !CHAIN_CODE.test(file)) return ONLY_FAMILIES;
  const doesIo = IO_PACKAGES.test(specifier) || (isBuiltin(specifier) && specifier !== 'node:crypto');
  if (doesIo && file.startsWith(RULES)) return "The ledger's rules do no I/O.";
  return null;
}

const targetOf = ({ file, specifier }: Import) => posix.join(posix.dirname(file), specifier);

function fileFault(one: Import): string | null {
  const { file, typesOnly } = one;
  const target = targetOf(one);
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
  if (target.startsWith('src/main/payments/solana/') && !CHAIN_CODE.test(file)) return ONLY_FAMILIES;
  if (target.startsWith(RULES) && !file.startsWith('src/main/core/')) {
    return "The ledger's rules are private to the core. Use one of the ledger's commands or queries.";
  }
  if (file.startsWith(RULES) && IO_FOLDERS.test(target)) return "The ledger's rules do no I/O.";
  if (target.startsWith('src/main/shells/desktop/') && !ELECTRON_USERS.test(file)) {
    return 'Only the desktop shell may load electron: the core must run without it.';
  }
  return orderFault(file, target);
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
    const message = specifier.startsWith('.')
      ? (fileFault(one) ?? cycleFault(root, file, targetOf(one)))
      : packageFault(one);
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
