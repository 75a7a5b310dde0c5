/** Returns undefined, which no schema accepts, if the bytes are not JSON. */
export function jsonOf(bytes: Buffer, parse: (text: string) => unknown = JSON.parse): unknown {
  try {
    return parse(bytes.toString());
  } catch {
    return undefined;
  }
}
