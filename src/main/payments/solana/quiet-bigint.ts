// On loading, a dependency of @solana/spl-token asks to be rebuilt with a native add-on that Governor leaves out on
// purpose. Import this first, and users are not told to.
const warn = console.warn;
console.warn = (...parts: unknown[]) => {
  if (!String(parts[0]).startsWith('bigint: Failed to load bindings')) warn(...parts);
};
