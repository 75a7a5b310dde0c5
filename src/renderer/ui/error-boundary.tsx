import { Component, type ReactNode } from 'react';
import { Button } from './button.tsx';
import { Page } from './layout.tsx';
import { ErrorNotice } from './notice.tsx';

interface ErrorBoundaryProps {
  /** The page's title, if its heading is among the children and so would be lost with them. */
  title?: string;
  children: ReactNode;
}

/** Keeps an error in one page from blanking the window. React allows this only in a class. */
export class ErrorBoundary extends Component<ErrorBoundaryProps, { error: Error | null }> {
  override state = { error: null };

  static getDerivedStateFromError(error: Error) {
    return { error };
  }

  override render() {
    const { title, children } = this.props;
    if (!this.state.error) return children;
    const retry = <Button onClick={() => this.setState({ error: null })}>Try again</Button>;
    const notice = (
      <ErrorNotice
        title="This page failed. Payments are not affected."
        error={this.state.error}
        action={retry}
      />
    );
    return title ? <Page title={title}>{notice}</Page> : notice;
  }
}
