import './zod-without-eval.ts';
import { QueryClientProvider } from '@tanstack/react-query';
import { StrictMode, type ReactNode } from 'react';
import { createRoot } from 'react-dom/client';
import { ErrorBoundary } from '../ui/error-boundary.tsx';
import { bridge } from './bridge.ts';
import { liveQueryClient } from './live-queries.ts';

export function mount(app: ReactNode): void {
  createRoot(document.body.appendChild(document.createElement('div'))).render(
    <StrictMode>
      <QueryClientProvider client={liveQueryClient(bridge.onChange)}>
        <ErrorBoundary title="Governor">{app}</ErrorBoundary>
      </QueryClientProvider>
    </StrictMode>,
  );
}
