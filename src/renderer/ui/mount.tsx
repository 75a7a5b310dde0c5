import '../client/zod-without-eval.ts';
import { QueryClientProvider } from '@tanstack/react-query';
import { type ReactNode, StrictMode } from 'react';
import { createRoot } from 'react-dom/client';
import { DiscardPrompt } from './dialog.tsx';
import { ErrorBoundary } from './error-boundary.tsx';
import { bridge } from '../client/bridge.ts';
import { liveQueryClient } from '../client/live-queries.ts';

export function mount(app: ReactNode): void {
  createRoot(document.body.appendChild(document.createElement('div'))).render(
    <StrictMode>
      <QueryClientProvider client={liveQueryClient(bridge.onChange)}>
        <ErrorBoundary title="Governor">{app}</ErrorBoundary>
        <DiscardPrompt />
      </QueryClientProvider>
    </StrictMode>,
  );
}
