import { useState } from 'react';
import { OperationDialog } from '../../ui/dialog.tsx';
import { TextField, UsdcField, useTexts, WholeField, wholeOf } from '../../ui/fields.tsx';
import type { Provider } from './providers.ts';

type Rate = 'input' | 'output' | 'cache_read' | 'cache_write';

/** Without a `model`, it asks for one. */
export function PriceDialog({ provider, model }: { provider: Provider; model?: string }) {
  const current = provider.prices.find((price) => price.model === model);
  const [{ name, limit }, bind] = useTexts({
    name: model ?? '',
    limit: String(current?.max_output_tokens ?? ''),
  });
  const [rates, setRates] = useState<Partial<Record<Rate, string | null>>>(current ?? {});
  const { input, output, cache_read, cache_write } = rates;
  const price = input &&
    output && {
      provider_id: provider.provider_id,
      model: name.trim(),
      input,
      output,
      cache_read: cache_read ?? undefined,
      cache_write: cache_write ?? undefined,
      max_output_tokens: wholeOf(limit),
      context_window: current?.context_window ?? undefined,
    };
  const field = (rate: Rate, label: string, placeholder?: string) => (
    <UsdcField
      label={label}
      required={placeholder === undefined}
      placeholder={placeholder}
      initial={current?.[rate]}
      onChange={(atomic) => setRates({ ...rates, [rate]: atomic })}
    />
  );
  return (
    <OperationDialog
      title={model ? `Price ${model}` : 'Price a model'}
      does="Set price"
      operation="set_model_price"
      input={price || null}
    >
      {model === undefined && (
        <TextField label="Model" hint="As requests name it." ifEmpty="Name the model." {...bind('name')} />
      )}
      <p className="muted">
        Each rate is for a million tokens, as on the provider's price page. If a rate is too low, the real
        bill can exceed the budget.
      </p>
      <div className="fields">
        {field('input', 'Input')}
        {field('output', 'Output')}
      </div>
      <div className="fields">
        {field('cache_read', 'Cache read', 'As input')}
        {field('cache_write', 'Cache write', provider.api === 'anthropic' ? '1.25 × input' : 'As input')}
      </div>
      <WholeField
        optional
        label="Most output tokens (optional)"
        hint="The limit for a request that gives none."
        {...bind('limit')}
      />
    </OperationDialog>
  );
}
