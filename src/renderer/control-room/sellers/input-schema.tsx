export function InputSchema({ schema }: { schema: object | null }) {
  if (!schema) return 'No schema, so input is not checked';
  return (
    <details>
      <summary>Checked against the seller's schema</summary>
      <pre className="quoted">{JSON.stringify(schema, null, 2)}</pre>
    </details>
  );
}
