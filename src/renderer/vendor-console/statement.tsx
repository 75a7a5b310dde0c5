import { StatementView } from '../ui/statement/statement.tsx';
import { useShop } from './shop.tsx';

export function StatementPage() {
  return <StatementView side="vendor" network={useShop().network} />;
}
