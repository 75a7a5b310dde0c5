import { Page } from '../../ui/layout.tsx';
import { Audit } from './audit.tsx';
import { Backups } from './backups.tsx';
import { Expenses } from './expenses.tsx';

export function EvidencePage() {
  return (
    <Page
      title="Audit and backups"
      summary={
        <>
          Every decision is in a hash-chained <a href="#journal">journal</a>, which must add up to the books.
        </>
      }
    >
      <Audit />
      <Backups />
      <Expenses />
    </Page>
  );
}
