import { problemInWords } from '../../../shared/model-problems.ts';
import { writeRoute } from '../../../shared/routes.ts';
import { useOperation } from '../../client/operations.ts';
import { DialogButton } from '../../ui/dialog.tsx';
import { NetworkName } from '../../ui/network.tsx';
import { Notice } from '../../ui/notice.tsx';
import { ConfirmButton, OperationButton } from '../../ui/operation-button.tsx';
import { UnlockButton } from '../authority/status-bar.tsx';
import { PriceDialog } from './price-dialog.tsx';
import { ProviderDialog } from './provider-dialog.tsx';
import { type Provider, useProviders } from './providers.ts';

interface ProblemProps {
  provider: Provider;
  problem: Provider['problems'][number];
}

function Grant({ provider: { provider_id, network }, problem: { about: name } }: ProblemProps) {
  const agent = useOperation('get_agent', { name }).data;
  if (!agent) return null;
  const networks = [...new Set([...agent.networks, network])];
  return (
    <ConfirmButton
      button={{ look: 'primary', children: 'Grant it' }}
      title={`Let ${name} use ${provider_id}?`}
      does="Grant provider"
      operation="set_agent"
      input={{ name, networks, providers: [...agent.providers, provider_id] }}
    >
      <p>
        {name} may then spend on <NetworkName network={network} />, within its budget and caps.
      </p>
    </ConfirmButton>
  );
}

function Cure({ provider, problem }: ProblemProps) {
  const { code, about } = problem;
  switch (code) {
    case 'MODEL_NOT_PRICED':
      return (
        <DialogButton look="primary" dialog={<PriceDialog provider={provider} model={about} />}>
          Give its price
        </DialogButton>
      );
    case 'MODEL_FIELD_UNKNOWN':
    case 'PROVIDER_KEY_REJECTED':
      return (
        <DialogButton look="primary" dialog={<ProviderDialog replaced={provider} />}>
          {code === 'MODEL_FIELD_UNKNOWN' ? 'Edit the provider' : 'Give a new key'}
        </DialogButton>
      );
    case 'PROVIDER_NOT_GRANTED':
      return <Grant provider={provider} problem={problem} />;
    case 'VAULT_LOCKED':
      return <UnlockButton />;
    case 'MODEL_REPLY_CUT':
      return (
        <a className="button" href="#agents">
          See its limits
        </a>
      );
    case 'MODEL_OVER_HOLD':
      return (
        <a className="button" href={`#${writeRoute('purchases', { text: 'more than its hold' })}`}>
          See the call
        </a>
      );
  }
}

function Problem({ provider, problem }: ProblemProps) {
  const { provider_id } = provider;
  const { title, body } = problemInWords(provider_id, problem);
  const buttons = (
    <div className="row">
      <Cure provider={provider} problem={problem} />
      <OperationButton about={title} operation="dismiss_provider_problem" input={{ provider_id, ...problem }}>
        Dismiss
      </OperationButton>
    </div>
  );
  return (
    <Notice tone="warning" title={title} action={buttons}>
      {body}
    </Notice>
  );
}

export function ProviderProblems() {
  return useProviders().flatMap((provider) =>
    provider.problems.map((problem) => (
      <Problem
        key={`${provider.provider_id} ${problem.code} ${problem.about}`}
        provider={provider}
        problem={problem}
      />
    )),
  );
}
