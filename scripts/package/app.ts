// The desktop app as electron-builder makes it: a folder on Linux, an installer on Windows, a disk image on macOS.
import { cpSync, globSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type AfterPackContext, build, type Configuration } from 'electron-builder';
import manifest from '../../package.json' with { type: 'json' };
import { UNBUNDLED, withLicences } from '../../src/cli/isolate/unbundled.ts';
import { APP_ID } from '../../src/shared/app-id.ts';

export const RELEASE = 'release';
export const LINUX_EXECUTABLE = 'governor-desktop';

const onWindows = process.platform === 'win32';

function copyPackages(app: string): void {
  // Electron has no console on Windows, where a command must be able to ask for a passphrase.
  const patterns = [...Object.values(UNBUNDLED).flat(), ...(onWindows ? ['node/bin/node.exe'] : [])];
  const files = globSync(patterns, { cwd: 'node_modules' });
  for (const path of withLicences(files, 'node_modules'))
    cpSync(join('node_modules', path), join(app, 'node_modules', path), { recursive: true });
}

function writeCommands(resources: string): void {
  const template = readFileSync(onWindows ? 'packaging/windows/command.cmd' : 'packaging/command.sh', 'utf8');
  const executable = process.platform === 'darwin' ? `MacOS/${manifest.productName}` : LINUX_EXECUTABLE;
  mkdirSync(join(resources, 'bin'));
  for (const [name, entry] of Object.entries(manifest.bin)) {
    const script = template.replace('@EXECUTABLE@', executable).replace('@ENTRY@', entry);
    writeFileSync(join(resources, 'bin', onWindows ? `${name}.cmd` : name), script, { mode: 0o755 });
  }
}

function afterPack({ appOutDir, packager }: AfterPackContext): void {
  const resources = packager.getResourcesDir(appOutDir);
  copyPackages(join(resources, 'app'));
  writeCommands(resources);
  // Electron's own app would run whatever folder is named on the command line.
  rmSync(join(resources, 'default_app.asar'), { force: true });
}

const CONFIGURATION: Configuration = {
  appId: APP_ID,
  artifactName: 'governor-${version}-${os}-${arch}.${ext}',
  directories: { output: RELEASE, buildResources: 'packaging' },
  icon: 'resources/icon.svg',
  files: [...manifest.files, 'out/{main,preload,renderer}/**', 'resources', 'LICENSE', '!dist/client'],
  extraMetadata: { desktopName: 'governor.desktop' },
  // Codex reads the plugin, and Node on Windows the command. Neither can look into an archive.
  asar: false,
  // The bundles hold most packages, and `afterPack` copies the rest.
  beforeBuild: async () => false,
  afterPack,
  electronLanguages: ['en-US', 'en'],
  electronFuses: {
    // The command and the Prolog child are Electron run as Node.
    runAsNode: true,
    enableNodeOptionsEnvironmentVariable: false,
    enableNodeCliInspectArguments: false,
    grantFileProtocolExtraPrivileges: false,
    resetAdHocDarwinSignature: true,
  },
  linux: { target: 'dir', executableName: LINUX_EXECUTABLE },
  win: { target: 'nsis', extraResources: [{ from: 'packaging/windows/path.ps1', to: 'path.ps1' }] },
  nsis: { include: 'packaging/windows/installer.nsh', differentialPackage: false },
  mac: { target: 'dmg', category: 'public.app-category.finance' },
  dmg: { writeUpdateInfo: false },
  publish: null,
};

/** `runtime` is the folder of an unpacked Electron. Gives the app's folder on Linux. */
export async function packageApp(runtime: string): Promise<string> {
  rmSync(RELEASE, { recursive: true, force: true });
  const electronVersion = readFileSync(join(runtime, 'version'), 'utf8').trim();
  await build({ config: { ...CONFIGURATION, electronDist: runtime, electronVersion }, publish: 'never' });
  return join(RELEASE, process.arch === 'x64' ? 'linux-unpacked' : `linux-${process.arch}-unpacked`);
}
